#pragma once

#include "curve/curve.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

/// Logs the single values of a curve that are in `steps` as those of one writer, under `tag`. Each
/// member becomes one of its workers. It uses the values up.
void log_again(EventSink& sink, Refolded& curve, const std::string& tag, StepRange steps);

}  // namespace ringscribe::detail
