#include "support/event_files.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace ringscribe::test {
namespace {

std::uint32_t shift_byte(std::uint32_t crc) {
  for (int bit = 0; bit < 8; ++bit) {
    crc = (crc & 1U) != 0 ? (crc >> 1U) ^ 0x82F63B78U : crc >> 1U;
  }
  return crc;
}

/// Checks all but the last four bytes against those four. A table keeps large runs quick.
void check_crc(std::string_view checked) {
  const char* const bytes = &checked.front();
  const std::size_t size = checked.size() - 4;
  static const auto shifted = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      table[byte] = shift_byte(byte);
    }
    return table;
  }();
  const std::uint32_t* const table = shifted.data();
  std::uint32_t crc = ~0U;
  for (std::size_t i = 0; i < size; ++i) {
    crc = (crc >> 8U) ^ table[(crc ^ static_cast<unsigned char>(bytes[i])) & 0xFFU];
  }
  crc = ~crc;
  const std::uint32_t masked = ((crc >> 15U) | (crc << 17U)) + 0xA282EAD8U;
  if (std::memcmp(&masked, bytes + size, sizeof masked) != 0) {
    throw std::runtime_error("wrong checksum");
  }
}

template <class T, class Field>
std::vector<T> column(const std::vector<Point>& points, Field field) {
  std::vector<T> values(points.size());
  std::ranges::transform(points, values.begin(), field);
  return values;
}

}  // namespace

std::uint32_t reference_crc32c(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc = shift_byte(crc ^ static_cast<unsigned char>(byte));
  }
  return ~crc;
}

std::string read_file(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw std::runtime_error("cannot open " + path.native());
  }
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

std::vector<std::filesystem::path> files_in(const std::filesystem::path& directory,
                                            std::string_view part) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    if (entry.path().filename().native().find(part) != std::string::npos) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

std::size_t for_each_event(const std::filesystem::path& file,
                           const std::function<void(const wire::Event&)>& visit) {
  const std::string bytes = read_file(file);
  std::string_view rest = bytes;
  wire::Event event;
  while (rest.size() >= 16) {
    std::uint64_t size = 0;
    std::memcpy(&size, rest.data(), sizeof size);
    check_crc(rest.substr(0, 12));
    if (rest.size() < size + 16) {
      break;
    }
    check_crc(rest.substr(12, size + 4));
    if (!event.ParseFromArray(rest.data() + 12, static_cast<int>(size))) {
      throw std::runtime_error("not an event");
    }
    visit(event);
    rest.remove_prefix(size + 16);
  }
  return rest.size();
}

std::vector<wire::Event> read_events(const std::filesystem::path& directory) {
  std::vector<wire::Event> events;
  for (const auto& file : files_in(directory)) {
    for_each_event(file, [&](const wire::Event& event) { events.push_back(event); });
  }
  return events;
}

std::vector<Point> read_points(const std::filesystem::path& directory) {
  std::vector<Point> points;
  for (const wire::Event& event : read_events(directory)) {
    for (const wire::Value& value : event.summary().values()) {
      points.push_back({event.step(), event.wall_time(), value});
    }
  }
  return points;
}

std::vector<Point> read_points(const std::filesystem::path& directory, std::string_view tag) {
  std::vector<Point> points = read_points(directory);
  std::erase_if(points, [tag](const Point& point) { return point.value.tag() != tag; });
  return points;
}

std::vector<std::string> tags_of(const std::vector<Point>& points) {
  return column<std::string>(points, [](const Point& point) { return point.value.tag(); });
}

std::vector<std::int64_t> steps_of(const std::vector<Point>& points) {
  return column<std::int64_t>(points, &Point::step);
}

std::vector<float> scalars_of(const std::vector<Point>& points) {
  return column<float>(points, [](const Point& point) { return point.value.simple_value(); });
}

}  // namespace ringscribe::test
