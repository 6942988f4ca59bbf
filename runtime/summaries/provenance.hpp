#pragma once

#include <string>
#include <vector>

#include "format/provenance.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe::detail {

/// As `Writer::provenance`, for a program that knows its arguments better than /proc does.
bool record_provenance(const Writer& writer, const std::vector<std::string>& arguments,
                       const Facts& more);

}  // namespace ringscribe::detail
