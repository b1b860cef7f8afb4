#include "runtime/cli/report/Html.h"

#include "runtime/support/Utf8.h"

#include <fmt/format.h>

namespace gnnc::report {

std::string escaped(std::string_view Text) {
  std::string Result;
  while (!Text.empty()) {
    const size_t Length = utf8SequenceLength(Text);
    const auto First = static_cast<unsigned char>(Text.front());
    if (Length == 0 || First < ' ' || First == 0x7f)
      Result += "\uFFFD";
    else if (Text.substr(0, 1).find_first_of("&<>\"'") == 0)
      Result += fmt::format("&#{};", First);
    else
      Result += Text.substr(0, Length);
    Text.remove_prefix(std::max<size_t>(Length, 1));
  }
  return Result;
}

std::string formatSeconds(double Seconds) {
  if (Seconds == 0 || Seconds >= 99.95)
    return fmt::format("{:.0f} s", Seconds);
  if (Seconds >= 0.9995)
    return fmt::format("{:.3g} s", Seconds);
  return Seconds >= 0.9995e-3 ? fmt::format("{:.3g} ms", Seconds * 1e3)
                              : fmt::format("{:.3g} \u00B5s", Seconds * 1e6);
}

} // namespace gnnc::report
