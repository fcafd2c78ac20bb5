#pragma once

// Nearly every file sees the backends' lists of problems, and few need these in full.
namespace knotwork {

struct AffineGrid;
struct PrefilterProblem;
struct WarpBackProblem;
struct WarpProblem;

}  // namespace knotwork
