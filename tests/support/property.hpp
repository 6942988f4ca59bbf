#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>
#include <utility>

namespace ringscribe::test {

/// Checks a RapidCheck property. The seed is fixed; `--gtest_random_seed` picks another.
template <class Property>
void check_property(Property property, int cases = 300) {
  rc::detail::TestParams params;
  params.seed = static_cast<std::uint64_t>(testing::GTEST_FLAG(random_seed));
  params.maxSuccess = cases;
  const auto result =
      rc::detail::checkTestable(std::move(property), rc::detail::TestMetadata{}, params);
  if (!result.template is<rc::detail::SuccessResult>()) {
    std::ostringstream message;
    rc::detail::printResultMessage(result, message);
    ADD_FAILURE() << message.str();
  }
}

}  // namespace ringscribe::test
