#pragma once

// IWYU pragma: begin_exports
#include "ringscribe/array_view.hpp"
#include "ringscribe/dashboards.hpp"
#include "ringscribe/histogram.hpp"
#include "ringscribe/media.hpp"
#include "ringscribe/options.hpp"
#include "ringscribe/ranks.hpp"
#include "ringscribe/record_if.hpp"
#include "ringscribe/runtime.hpp"
#include "ringscribe/series.hpp"
#include "ringscribe/stats.hpp"
#include "ringscribe/status.hpp"
#include "ringscribe/step.hpp"
#include "ringscribe/summary.hpp"
#include "ringscribe/training/episode_logger.hpp"
#include "ringscribe/training/group.hpp"
#include "ringscribe/training/loss_monitor.hpp"
#include "ringscribe/training/model_statistics.hpp"
#include "ringscribe/training/stage_logger.hpp"
#include "ringscribe/training/throughput.hpp"
#include "ringscribe/writer.hpp"
// IWYU pragma: end_exports
