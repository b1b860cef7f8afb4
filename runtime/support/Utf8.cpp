#include "runtime/support/Utf8.h"

#include <utf8.h>

#include <iterator>

namespace gnnc {

size_t utf8SequenceLength(std::string_view Text) {
  constexpr size_t Longest = 4;
  for (size_t Length = 1; Length <= std::min(Longest, Text.size()); ++Length)
    if (isUtf8(Text.substr(0, Length)))
      return Length;
  return 0;
}

size_t wideLetterLength(std::string_view Text) {
  const size_t Length = utf8SequenceLength(Text);
  if (Length < 2)
    return 0;
  const char32_t C = utf8::unchecked::peek_next(Text.begin());
  const bool Letter = (C >= 0xC0 && C < 0x2000 && C != 0xD7 && C != 0xF7) ||
                      (C > 0x303F && C < 0xD800) ||
                      (C >= 0x20000 && C < 0x32000);
  return Letter ? Length : 0;
}

bool isUtf8(std::string_view Text) {
  return utf8::is_valid(Text.begin(), Text.end());
}

bool appendUtf8(std::string &Text, char32_t Character) {
  try {
    utf8::append(Character, std::back_inserter(Text));
  } catch (const utf8::invalid_code_point &) {
    return false;
  }
  return true;
}

} // namespace gnnc
