#include "runtime/support/Places.h"

#include <filesystem>

namespace gnnc {

std::string joinPlaces(std::span<const std::string> Places, size_t Longest) {
  std::string Text, File;
  for (const std::string &Place : Places) {
    if (Text.size() > Longest)
      return Text + " ...";
    size_t Colon = Place.rfind(':');
    std::string Own = std::filesystem::path(Place.substr(0, Colon)).filename();
    Text += Own == File ? "," : (Text.empty() ? "" : " ") + Own + ":";
    Text += Place.substr(Colon + 1);
    File = Own;
  }
  return Text;
}

} // namespace gnnc
