#include <array>
#include <map>
#include <ringscribe/dlpack.hpp>
#include <ringscribe/eigen.hpp>

#include "enqueue/late_array.hpp"
#include "media/elements.hpp"
#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

using ForeignArrays = RunTest;

std::vector<double> elements_of(const ArrayView& array) { return detail::converted<double>(array); }

TEST_F(ForeignArrays, ASharedOwnerLivesUntilTheCopyAndLaterChangesAreNotRecorded) {
  const Writer writer(run);
  const auto shared = std::make_shared<std::vector<float>>(1000, 1);
  const ArrayView view(ArrayView({*shared, shared}), {10, 100});
  EXPECT_FALSE(view.owns_data());
  writer.histogram("h", view, 0);
  shared->assign(1000, 2);
  writer.histogram(
      "h",
      [] {
        const auto made = std::make_shared<std::vector<float>>(1000, 3);
        return ArrayView(*made, made);
      },
      1);
  const auto points = flushed(writer, "h");
  EXPECT_EQ(points.at(0).value.histogram().sum(), 1000);
  EXPECT_EQ(points.at(1).value.histogram().sum(), 3000);
}

TEST_F(ForeignArrays, AViewKeepsEachOfItsOwnersAndAPartKeepsThoseOfTheWhole) {
  const auto memory = std::make_shared<float>(1);
  const auto wrapper = std::make_shared<int>();
  const ArrayView part =
      detail::part_of({ArrayView({memory.get(), Dims()}, wrapper), memory}, {memory.get(), 5, 0});
  EXPECT_EQ(memory.use_count(), 2);
  EXPECT_EQ(wrapper.use_count(), 2);
  EXPECT_FALSE(part.owns_data());
}

TEST_F(ForeignArrays, EigenObjectsKeepTheirRowsAndColumns) {
  const Eigen::MatrixXf matrix{{1, 2, 3}, {4, 5, 6}};
  const Eigen::Array<int, 2, 3, Eigen::RowMajor> by_rows = matrix.array().cast<int>();
  const auto row = matrix.row(1);
  const auto corner = by_rows.rightCols(2);
  EXPECT_EQ(ArrayView(matrix).data(), matrix.data());
  EXPECT_EQ(ArrayView(matrix).shape(), Dims(2, 3));
  EXPECT_THAT(elements_of(matrix), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(elements_of(by_rows), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_EQ(ArrayView(row).shape(), Dims(3));
  EXPECT_THAT(elements_of(row), ElementsAre(4, 5, 6));
  EXPECT_THAT(elements_of(corner), ElementsAre(2, 3, 5, 6));
  EXPECT_THAT(elements_of(matrix.transpose() * 2), ElementsAre(2, 8, 4, 10, 6, 12));
  EXPECT_THAT(elements_of(row.cast<Eigen::half>()), ElementsAre(4, 5, 6));
  EXPECT_THAT(elements_of(row.array() > 4), ElementsAre(0, 1, 1));
}

TEST_F(ForeignArrays, AnEigenObjectStandsForAnArrayOrANumber) {
  const Writer writer(run);
  const Eigen::VectorXd values{{1, 2, 3}};
  const Eigen::VectorXd one{{7}};
  writer.scalar("x", one, 0);
  writer.scalar("x", values.transpose() * values, 1);
  writer.scalar("x", [&] { return values.tail(1); }, 2);
  writer.scalars({{"x", one}, {"y", 1}}, 3);
  writer.scalars({{"group", {{"z", one}}}}, 3);
  writer.scalars(std::map<std::string, Eigen::VectorXd>{{"x", one}}, 4);
  writer.scalar_series("x").record_many(values, Eigen::Vector3i(5, 6, 7));
  writer.scalar_series("w", {.reduce = Reduce::mean}).record_weighted(one, one, 0);
  writer.histogram("h", [] { return Eigen::MatrixXf::Ones(30, 30).eval(); }, 0);
  EXPECT_THAT(refusal([&] { writer.scalar("x", values, 8); }),
              HasSubstr("expected one number, got float64[3]"));
  EXPECT_THAT(scalars_of(flushed(writer, "x")), ElementsAre(7, 14, 3, 7, 7, 1, 2, 3));
  EXPECT_THAT(scalars_of(flushed(writer, "group/z")), ElementsAre(7));
  EXPECT_THAT(scalars_of(flushed(writer, "w")), ElementsAre(7));
  EXPECT_EQ(flushed(writer, "h").at(0).value.histogram().sum(), 900);
  EXPECT_EQ(Metric(values).value(), 2);
  EXPECT_EQ(std::get<double>(Hyperparameter("lr", one).value), 7);
}

TEST_F(ForeignArrays, ADlpackTensorHasItsOffsetStridesAndType) {
  std::array<std::int16_t, 7> data{9, 1, 2, 3, 4, 5, -6};
  std::array<std::int64_t, 2> shape{3, 2};
  std::array<std::int64_t, 2> strides{1, 3};
  DLTensor tensor{data.data(), {kDLCPU, 0}, 2, {kDLInt, 16, 1}, shape.data(), nullptr, 2};
  EXPECT_THAT(elements_of(tensor), ElementsAre(1, 2, 3, 4, 5, -6));
  tensor.strides = strides.data();
  EXPECT_THAT(elements_of(tensor), ElementsAre(1, 4, 2, 5, 3, -6));
  tensor.ndim = 0;
  EXPECT_EQ(detail::to_number(tensor), 1);
  for (const auto& [type, dtype] : {std::pair{DLDataType{kDLFloat, 16, 1}, DType::float16},
                                    {{kDLFloat, 64, 1}, DType::float64},
                                    {{kDLBfloat, 16, 1}, DType::bfloat16},
                                    {{kDLUInt, 32, 1}, DType::uint32},
                                    {{6, 8, 1}, DType::boolean}}) {
    tensor.dtype = type;
    EXPECT_EQ(ArrayView(tensor).dtype(), dtype);
  }
  tensor.dtype = {kDLFloat, 32, 4};
  EXPECT_THAT(refusal([&] { elements_of(tensor); }), HasSubstr("has a type that"));
  tensor.device.device_type = kDLCUDA;
  EXPECT_THAT(refusal([&] { elements_of(tensor); }), HasSubstr("on a device"));
}

TEST_F(ForeignArrays, AManagedTensorIsDeletedOnceWithItsLastView) {
  float value = 5;
  int deleted = 0;
  DLManagedTensor managed{{&value, {kDLCPU, 0}, 0, {kDLFloat, 32, 1}, nullptr, nullptr, 0},
                          &deleted,
                          [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  EXPECT_THAT(elements_of(managed), ElementsAre(5));
  {
    const ArrayView view = from_dlpack(&managed);
    EXPECT_THAT(elements_of(view), ElementsAre(5));
    EXPECT_EQ(deleted, 0);
  }
  EXPECT_EQ(deleted, 1);
  managed.dl_tensor.device.device_type = kDLCUDA;
  refusal([&] { from_dlpack(&managed); });
  EXPECT_EQ(deleted, 2);
}

}  // namespace
}  // namespace ringscribe::test
