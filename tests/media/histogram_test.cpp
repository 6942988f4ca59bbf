#include "media/histogram.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "support/fixture.hpp"
#include "support/property.hpp"

namespace ringscribe::test {
namespace {

using Limits = std::numeric_limits<double>;

wire::Histogram binned(const std::vector<double>& values, const HistogramOptions& options = {}) {
  wire::Histogram out;
  detail::write_histogram(detail::bin(values, options), out);
  return out;
}

TEST(Histograms, OfAFewValuesAreWrittenAsFromTheWholeGrid) {
  std::mt19937 random(1);
  const std::array odd{0.0, -0.0, 1e300, -1e300, 1e-300, Limits::quiet_NaN(), Limits::infinity()};
  for (int round = 0; round < 2000; ++round) {
    std::vector<double> values(random() % 40);
    std::normal_distribution<double> normal(round % 3, 0.3);
    std::ranges::generate(
        values, [&] { return random() % 20 == 0 ? odd[random() % odd.size()] : normal(random); });
    wire::Histogram quick;
    detail::write_histogram(detail::bin_to_write(values, {}), quick);
    ASSERT_EQ(quick.SerializeAsString(), binned(values).SerializeAsString());
  }
}

/// Counts by a search for each value, with the last bucket closed on the right.
std::vector<double> count_by_search(const std::vector<double>& values,
                                    const std::vector<double>& right_edges) {
  std::vector<double> counts(right_edges.size());
  for (const double value : values) {
    const auto edge = std::upper_bound(right_edges.begin(), right_edges.end() - 1, value);
    counts[static_cast<std::size_t>(edge - right_edges.begin())] += std::isfinite(value) ? 1 : 0;
  }
  return counts;
}

TEST(Histogram, ExponentialBucketsAreTensorFlowsAndAgreeWithASearch) {
  std::vector<double> edges{0, Limits::max()};
  for (double edge = 1e-12; edge < 1e20;) {
    edges.insert(edges.end(), {edge, -edge});
    edge *= 1.1;
  }
  std::ranges::sort(edges);
  std::vector<double> values{-0.0, Limits::lowest(), Limits::denorm_min(), -1e-300, 1e300, -1e30};
  for (const double edge : edges) {
    values.insert(values.end(), {edge, edge * 1.03, edge * 1.07, std::nextafter(edge, -1e308),
                                 std::nextafter(edge, 1e308)});
  }
  const detail::Histogram histogram = detail::bin(values, {});
  EXPECT_EQ(histogram.right_edges, edges);
  EXPECT_EQ(histogram.counts, count_by_search(values, edges));
}

TEST(Histogram, FloatsEightAtATimeAreCountedAsTheirDoublesAre) {
  std::vector<float> floats{0.0F, -0.0F, NAN, -NAN, HUGE_VALF, -HUGE_VALF, 1e-45F, -1e-45F};
  for (const double edge : detail::bin(std::vector<double>(), {}).right_edges) {
    const auto near = static_cast<float>(std::min(edge, 1e38));
    floats.insert(floats.end(),
                  {near, std::nextafter(near, HUGE_VALF), std::nextafter(near, -HUGE_VALF)});
  }
  for (std::uint64_t bits = 0; bits <= 0xFFFF'FFFF; bits += 65'521) {
    floats.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  }
  const auto quick = detail::bin(floats, {});
  const auto plain = detail::bin(std::vector<double>(floats.begin(), floats.end()), {});
  EXPECT_EQ(quick.counts, plain.counts);
  const auto exact = [](const detail::Moments& of) {
    return std::tuple(of.min, of.max, of.count, of.non_finite);
  };
  EXPECT_EQ(exact(quick.moments), exact(plain.moments));
  EXPECT_NEAR(quick.moments.sum_squares / plain.moments.sum_squares, 1, 1e-12);
  std::iota(floats.begin(), floats.end(), 0.0F);
  EXPECT_EQ(detail::bin(floats, {}).moments.sum, floats.size() * (floats.size() - 1) / 2);
}

TEST(Histogram, AnyDoublesGiveRisingEdgesAndTheRightCounts) {
  check_property([](const std::vector<std::uint64_t>& bits, bool tame) {
    std::vector<double> values(bits.size());
    std::ranges::transform(bits, values.begin(), [tame](std::uint64_t word) {
      return tame ? static_cast<double>(word % 50) / 7 : std::bit_cast<double>(word);
    });
    const auto histogram = detail::bin(values, {.buckets = *rc::gen::inRange(0, 50)});
    RC_ASSERT(std::ranges::is_sorted(histogram.right_edges));
    RC_ASSERT(histogram.counts == count_by_search(values, histogram.right_edges));
  });
}

TEST(Histogram, EqualBucketsSpanTheValues) {
  const auto histogram = binned({0, 1, 1, 3.5, 4}, {.buckets = 4});
  EXPECT_THAT(histogram.right_edges(), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(histogram.counts(), ElementsAre(1, 2, 0, 2));
  EXPECT_THAT((std::array{histogram.min(), histogram.max(), histogram.count(), histogram.sum(),
                          histogram.sum_squares()}),
              ElementsAre(0, 4, 5, 9.5, 30.25));
}

TEST(Histogram, ARangeTooWideForADoubleStillHasFiniteEdges) {
  const auto histogram = binned({Limits::lowest(), 1, Limits::max()}, {.buckets = 2});
  EXPECT_THAT(histogram.right_edges(), ElementsAre(0, std::numeric_limits<float>::max()));
  EXPECT_THAT(histogram.counts(), ElementsAre(1, 2));
}

TEST(Histogram, ValuesOutsideGivenEdgesGetABucketAtThatEnd) {
  EXPECT_THAT(binned({0, 1, 2}, {.edges = {0, 1, 2}}).counts(), ElementsAre(1, 2));
  EXPECT_THAT(binned({-5, 0, 2, 9, 9}, {.edges = {0, 1, 2}}).counts(), ElementsAre(1, 1, 1, 2));
}

TEST(Histogram, EmptyEndsAreTrimmedAndEmptyNeighboursAreJoined) {
  const auto histogram = binned({-1, 1, 1});
  EXPECT_THAT(histogram.counts(), ElementsAre(1, 0, 2));
  EXPECT_NEAR(histogram.right_edges(2) / histogram.right_edges(1), 1.1, 1e-9);
}

TEST(Histogram, NonFiniteValuesStayOutOfBucketsAndSums) {
  const std::vector values{Limits::quiet_NaN(), 2.0, Limits::infinity(), -Limits::infinity()};
  EXPECT_EQ(detail::measure(values).non_finite, 3);
  for (const std::int64_t buckets : {0, 5}) {
    EXPECT_EQ(binned(values, {.buckets = buckets}).SerializeAsString(),
              binned({2}, {.buckets = buckets}).SerializeAsString());
    EXPECT_THAT(binned({2, 2}, {.buckets = buckets}).counts(), ElementsAre(2));
    EXPECT_EQ(binned({Limits::quiet_NaN()}, {.buckets = buckets}).ByteSizeLong(), 0);
  }
}

}  // namespace
}  // namespace ringscribe::test
