#include "media/elements.hpp"

#include <cmath>
#include <numeric>

#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

std::vector<double> as_doubles(const ArrayView& array) {
  std::vector<char> copy(array.size_bytes());
  detail::copy_elements(array, copy.data());
  std::vector<double> values(array.size());
  detail::read_doubles({copy.data(), array.dtype(), array.shape()}, 0, values);
  return values;
}

template <class... T>
void expect_extremes_convert() {
  const auto check = []<class One>(std::numeric_limits<One> limits) {
    EXPECT_THAT(as_doubles(std::array<One, 2>{limits.lowest(), limits.max()}),
                ElementsAre(limits.lowest(), limits.max()));
  };
  (check(std::numeric_limits<T>()), ...);
}

TEST(ArrayView, ReadsEveryBuiltInType) {
  expect_extremes_convert<bool, char, std::int8_t, std::int16_t, std::int32_t, std::int64_t,
                          std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, float,
                          double>();
  EXPECT_THAT(as_doubles(std::vector<bool>{true, false}), ElementsAre(1, 0));
}

TEST(ArrayView, ReadsHalfPrecision) {
  const std::array<std::uint16_t, 6> bits{0x3C00, 0xC100, 0x7BFF, 0x0001, 0xFC00, 0x7E00};
  EXPECT_THAT(as_doubles({bits.data(), DType::float16, {6}}),
              ElementsAre(1, -2.5, 65504, 0x1p-24, -HUGE_VAL, testing::IsNan()));
  EXPECT_THAT(as_doubles({bits.data(), DType::bfloat16, {2}}), ElementsAre(0x1p-7, -8));
}

TEST(ArrayView, FollowsStrides) {
  const std::array data{0, 1, 2, 3, 4, 5};
  EXPECT_THAT(as_doubles({data.data(), {3, 2}, {1, 3}}), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(as_doubles({data.data(), {2, 2}, {3, 1}}), ElementsAre(0, 1, 3, 4));
  EXPECT_THAT(as_doubles({&data[5], {3}, {-2}}), ElementsAre(5, 3, 1));
  EXPECT_THAT(as_doubles({&data[1], {2, 2}, {0, 1}}), ElementsAre(1, 2, 1, 2));
  EXPECT_THAT(as_doubles({&data[4], Dims()}), ElementsAre(4));
}

TEST(ArrayView, RefusesShapesThatDoNotFit) {
  const std::vector<float> six(6);
  const auto refused = [&](const Dims& shape) {
    return refusal([&] { std::ignore = ArrayView(six, shape); });
  };
  EXPECT_THAT(refused({4, 2}), HasSubstr("float32[4, 2] cannot be made of float32[6]"));
  EXPECT_THAT(refused({-2, -3}), HasSubstr("negative"));
  EXPECT_THAT(refused({1LL << 32, 1LL << 32}), HasSubstr("more elements than memory"));
  EXPECT_THAT(refusal([&] { std::ignore = ArrayView(six.data(), {2, 3}, {1}); }),
              HasSubstr("1 strides"));
  EXPECT_THAT(refusal([] { std::ignore = ArrayView(nullptr, DType::int8, {1}); }),
              HasSubstr("no data"));
  EXPECT_THAT(refusal([] { std::ignore = Dims(std::vector(9, 1)); }), HasSubstr("at most 8"));
}

TEST(Elements, AnyPartOfAnyLayoutReadsAsItsCopyDoes) {
  std::vector<std::int16_t> numbers(6000);
  std::iota(numbers.begin(), numbers.end(), -3000);
  for (const ArrayView& array : {ArrayView(numbers.data(), {3, 4, 500}, {1, 3, 12}),
                                 ArrayView(&numbers[5999], {7, 300}, {-1, -20}),
                                 ArrayView(numbers.data(), {700, 2}, {0, 3000})}) {
    const std::vector<double> expected = as_doubles(array);
    std::vector<double> doubles(array.size() - 333);
    std::vector<std::int64_t> integers(doubles.size());
    detail::read_doubles(array, 333, doubles);
    detail::read_integers(array, 333, integers);
    EXPECT_TRUE(std::equal(doubles.begin(), doubles.end(), expected.begin() + 333));
    EXPECT_TRUE(std::equal(integers.begin(), integers.end(), doubles.begin()));
  }
}

TEST(Elements, EveryFlagThatIsNotZeroIsFound) {
  std::vector<std::uint8_t> flags(777);
  std::vector<std::size_t> expected;
  for (std::size_t index = 0; index < flags.size(); index += 1 + (index % 3)) {
    flags[index] = static_cast<std::uint8_t>(1 + (index % 255));
    expected.push_back(index);
  }
  std::vector<std::size_t> found;
  detail::for_each_set(flags, [&](std::size_t index) { found.push_back(index); });
  EXPECT_EQ(found, expected);
}

}  // namespace
}  // namespace ringscribe::test
