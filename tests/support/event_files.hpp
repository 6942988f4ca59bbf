#pragma once

// Reads event files back with none of the library's code but the generated messages.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "event.pb.h"

namespace ringscribe::test {

/// From the definition, a bit at a time.
std::uint32_t reference_crc32c(std::string_view bytes);

std::string read_file(const std::filesystem::path& path);

/// The files of a directory whose names hold `part`, in order.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& directory,
                                            std::string_view part = "tfevents");

/// Stops at a torn tail, and returns its size. Throws on a wrong checksum or a bad message.
std::size_t for_each_event(const std::filesystem::path& file,
                           const std::function<void(const wire::Event&)>& visit);

/// The events of a run, in order, with the version event of each file.
std::vector<wire::Event> read_events(const std::filesystem::path& directory);

/// One value of an event.
struct Point {
  std::int64_t step;
  double wall_time;
  wire::Value value;
};

/// The values of `tag`, or of all tags.
std::vector<Point> read_points(const std::filesystem::path& directory);
std::vector<Point> read_points(const std::filesystem::path& directory, std::string_view tag);

std::vector<std::string> tags_of(const std::vector<Point>& points);
std::vector<std::int64_t> steps_of(const std::vector<Point>& points);
std::vector<float> scalars_of(const std::vector<Point>& points);

}  // namespace ringscribe::test
