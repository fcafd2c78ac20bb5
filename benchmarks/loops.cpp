// Loops over points in C++, for loops.py. It defines VIEW as the view's type, and RANK.
#include <gsl/gsl_spline.h>
#include <gsl/gsl_spline2d.h>
#include <knotwork/spline_view.h>

#include <utility>

namespace {

template <typename Function>
double sum_over(const double* points, long count, Function f) {
  return [&]<std::size_t... Axes>(std::index_sequence<Axes...>) {
    double sum = 0;
    for (long i = 0; i < count; ++i) sum += f(points[RANK * i + Axes]...);
    return sum;
  }(std::make_index_sequence<RANK>());
}

}  // namespace

extern "C" {

double sum_with_view(const VIEW* view, const double* points, long count) {
  return sum_over(points, count, *view);
}

double sum_with_cursor(const VIEW* view, const double* points, long count) {
  return sum_over(points, count, view->cursor());
}

#if RANK == 1

void* fit_with_gsl(const double* nodes, const double* values, long count) {
  gsl_spline* const spline = gsl_spline_alloc(gsl_interp_cspline, count);
  gsl_spline_init(spline, nodes, values, count);
  return spline;
}

double sum_with_gsl(const gsl_spline* spline, const double* points, long count) {
  gsl_interp_accel hint{};
  return sum_over(points, count, [&](double x) { return gsl_spline_eval(spline, x, &hint); });
}

#elif RANK == 2

void* fit_with_gsl(const double* nodes, const double* values, long count) {
  gsl_spline2d* const spline = gsl_spline2d_alloc(gsl_interp2d_bicubic, count, count);
  gsl_spline2d_init(spline, nodes, nodes, values, count, count);
  return spline;
}

double sum_with_gsl(const gsl_spline2d* spline, const double* points, long count) {
  gsl_interp_accel hints[2]{};
  return sum_over(points, count, [&](double x, double y) {
    return gsl_spline2d_eval(spline, y, x, &hints[0], &hints[1]);
  });
}

#endif
}
