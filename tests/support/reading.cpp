#include "support/reading.hpp"

#include <array>
#include <fstream>
#include <numeric>
#include <stdexcept>

#include "format/events.hpp"
#include "format/record.hpp"
#include "format/zlib.hpp"
#include "ringscribe/detail/load.hpp"

namespace ringscribe::test {

Reading read_tag(const std::filesystem::path& path, std::string_view tag, ReadOptions options) {
  Reading reading;
  options.skip_damage = true;
  options.on_notice = [&reading](const ReadNotice& notice) {
    reading.causes.push_back(notice.cause);
    reading.notices.push_back(notice);
  };
  Reader reader(path, options);
  while (const Event* const event = reader.next()) {
    for (const EventValue& value : event->values) {
      if (value.tag == tag) {
        reading.steps.push_back(event->step);
        reading.numbers.push_back(value.number.value_or(0));
      }
    }
  }
  return reading;
}

std::vector<std::int64_t> steps_between(std::int64_t first, std::int64_t end) {
  std::vector<std::int64_t> steps(static_cast<std::size_t>(end - first));
  std::iota(steps.begin(), steps.end(), first);
  return steps;
}

std::string scalar_record(std::string_view tag, std::int64_t step, float value) {
  wire::Event event;
  event.set_wall_time(1000 + static_cast<double>(step));
  event.set_step(step);
  detail::add_value(event, tag).set_simple_value(value);
  return detail::frame_record(event.SerializeAsString());
}

std::size_t first_record_size(std::string_view file) {
  return detail::load<std::uint64_t>(file.data()) + detail::record_overhead;
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

std::string gzip(std::string_view bytes) {
  z_stream stream{};
  deflateInit2(&stream, 6, Z_DEFLATED, detail::gzip_window_bits, 8, Z_DEFAULT_STRATEGY);
  std::string out(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
  deflate(&stream, Z_FINISH);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

std::string gunzip(const std::filesystem::path& path) {
  gzFile file = gzopen(path.c_str(), "rb");
  std::string bytes;
  std::array<char, 65'536> buffer{};
  for (int count = 0; (count = gzread(file, buffer.data(), buffer.size())) > 0;) {
    bytes.append(buffer.data(), static_cast<std::size_t>(count));
  }
  const bool plain = gzdirect(file) != 0;
  if (gzclose(file) != Z_OK || plain) {
    throw std::runtime_error("not a whole gzip file: " + path.native());
  }
  return bytes;
}

std::uint64_t bytes_in(const std::filesystem::path& directory) {
  std::uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    std::error_code gone;
    const std::uint64_t size = entry.file_size(gone);
    bytes += gone ? 0 : size;
  }
  return bytes;
}

}  // namespace ringscribe::test
