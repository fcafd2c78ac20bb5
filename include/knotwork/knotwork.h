#pragma once

#include "knotwork/array_view.h"
#include "knotwork/bspline.h"
#include "knotwork/fits.h"
#include "knotwork/interp_along.h"
#include "knotwork/interpolator.h"
#include "knotwork/plan.h"
#include "knotwork/ppoly.h"
#include "knotwork/resize.h"
#include "knotwork/routines.h"
#include "knotwork/runtime.h"
#include "knotwork/slicing.h"
#include "knotwork/spline_view.h"
