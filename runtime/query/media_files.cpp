#include <array>
#include <string>
#include <utility>

#include "event.pb.h"
#include "ringscribe/reader.hpp"

namespace ringscribe {
namespace {

/// Picks the extension from the file's first bytes, because what the event claims may be wrong.
MediaFile typed_file(std::string bytes) {
  constexpr std::array<std::pair<std::string_view, const char*>, 6> signatures{{{"\x89PNG", "png"},
                                                                                {"\xFF\xD8", "jpg"},
                                                                                {"GIF8", "gif"},
                                                                                {"BM", "bmp"},
                                                                                {"RIFF", "wav"},
                                                                                {"OggS", "ogg"}}};
  for (const auto& [signature, extension] : signatures) {
    if (bytes.starts_with(signature)) {
      return {extension, std::move(bytes)};
    }
  }
  return {"bin", std::move(bytes)};
}

}  // namespace

std::vector<MediaFile> media_files(const EventValue& value) {
  std::vector<MediaFile> files;
  wire::Value parsed;
  if ((value.kind != Kind::image && value.kind != Kind::audio && value.kind != Kind::text) ||
      !parsed.ParseFromArray(value.bytes.data(), static_cast<int>(value.bytes.size()))) {
    return files;
  }
  if (parsed.has_image() || parsed.has_audio()) {
    files.push_back(typed_file(parsed.has_image() ? parsed.image().file() : parsed.audio().file()));
  }
  // A list of images starts with their width and height, and each clip has a label after it.
  const auto& strings = parsed.tensor().strings();
  for (int i = value.kind == Kind::image ? 2 : 0; i < strings.size();
       i += value.kind == Kind::audio ? 2 : 1) {
    files.push_back(value.kind == Kind::text ? MediaFile{"md", strings[i]}
                                             : typed_file(strings[i]));
  }
  return files;
}

}  // namespace ringscribe
