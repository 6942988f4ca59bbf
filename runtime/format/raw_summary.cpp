#include "format/raw_summary.hpp"

#include <google/protobuf/io/coded_stream.h>

#include <array>
#include <limits>

namespace ringscribe::detail {
namespace {

/// Each row describes one message type inside a Summary, with one character for each field number,
/// starting at 1. `v` is a varint, `f` a float, `d` a double and `s` a string. A capital letter
/// means that the field may also be packed. A digit is a nested message, and gives its row. `-` is
/// a field that is not checked.
constexpr std::array<std::string_view, 10> field_forms{
    "1",                   // 0 Summary
    "sfs234s56",           // 1 Value
    "vvvs",                // 2 Image
    "dddddDD",             // 3 Histogram
    "fvvss",               // 4 Audio
    "v7vsFDVsFVVDVssVVs",  // 5 Tensor
    "9ssv",                // 6 Metadata
    "-8v",                 // 7 Shape
    "vs",                  // 8 Axis
    "ss",                  // 9 Plugin
};

/// Our parser treats a known field with the wrong wire type as an unknown field, but TensorBoard's
/// default loader gives up on the file. So check the types here. `in` must hold a message that has
/// already parsed without error.
bool wire_types_fit(google::protobuf::io::CodedInputStream& in, std::string_view forms) {
  // The characters that fit each wire type. Types 3 and 4 are groups, which are never accepted.
  constexpr std::array<std::string_view, 8> fitting{"-vV", "-dD", "-sVFD123456789", "", "", "-fF"};
  while (const std::uint32_t key = in.ReadTag()) {
    const std::uint32_t wire_type = key % 8;
    const char form = key / 8 <= forms.size() ? forms[(key / 8) - 1] : '-';
    std::uint64_t number = wire_type == 1 ? 8 : 4;
    // No schema may use these numbers, and our reader takes them for damage.
    const bool reserved = key / 8 >= 19'000 && key / 8 < 20'000;
    if (reserved || fitting[wire_type].find(form) == std::string_view::npos ||
        ((wire_type == 0 || wire_type == 2) && !in.ReadVarint64(&number))) {
      return false;
    }
    if (form >= '1' && form <= '9') {
      const auto outer = in.PushLimit(static_cast<int>(number));
      if (!wire_types_fit(in, field_forms[static_cast<std::size_t>(form - '0')])) {
        return false;
      }
      in.PopLimit(outer);
    } else if (wire_type != 0 && !in.Skip(static_cast<int>(number))) {
      return false;
    }
  }
  return true;
}

std::string_view problem_of(const wire::Value& value) {
  const wire::Tensor& tensor = value.tensor();
  if (!tensor.resource_handles().empty() || !tensor.variants().empty()) {
    return "it holds a resource or a variant tensor";
  }
  if (value.histogram().counts_size() != value.histogram().right_edges_size()) {
    return "a histogram's counts and edges differ in number";
  }

  return {};
}

}  // namespace

std::string_view parse_raw_summary(std::string_view bytes, wire::Summary& out) {
  if (bytes.size() > std::numeric_limits<int>::max() ||
      !out.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return "its bytes do not parse";
  }
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                            static_cast<int>(bytes.size()));
  if (!wire_types_fit(in, field_forms[0])) {
    return "a field has the wrong wire type or a reserved number";
  }
  for (const wire::Value& value : out.values()) {
    if (const std::string_view problem = problem_of(value); !problem.empty()) {
      return problem;
    }
  }
  return {};
}

}  // namespace ringscribe::detail
