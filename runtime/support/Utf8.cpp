#include "runtime/support/Utf8.h"

#include <array>
#include <bit>

namespace gnnc {

/// The first character that takes two, three and four bytes.
static constexpr std::array<char32_t, 3> Thresholds{0x80, 0x800, 0x10000};

size_t utf8SequenceLength(std::string_view Text) {
  if (Text.empty())
    return 0;
  const auto First = static_cast<unsigned char>(Text.front());
  const auto Length = static_cast<size_t>(std::countl_one(First));
  if (Length == 0)
    return 1;
  if (Length == 1 || Length > 4 || Length > Text.size())
    return 0;
  char32_t Character = First & (0x7fU >> Length);
  for (const char C : Text.substr(1, Length - 1)) {
    const auto Byte = static_cast<unsigned char>(C);
    if ((Byte & 0xc0U) != 0x80)
      return 0;
    Character = (Character << 6U) | (Byte & 0x3fU);
  }
  const bool Surrogate = Character >= 0xd800 && Character < 0xe000;
  const bool Overlong = Character < Thresholds[Length - 2];
  return Surrogate || Overlong || Character > 0x10ffff ? 0 : Length;
}

size_t wideLetterLength(std::string_view Text) {
  const size_t Length = utf8SequenceLength(Text);
  if (Length < 2)
    return 0;
  char32_t C = static_cast<unsigned char>(Text[0]) & (0x7FU >> Length);
  for (const char Next : Text.substr(1, Length - 1))
    C = (C << 6U) | (static_cast<unsigned char>(Next) & 0x3FU);
  const bool Letter = (C >= 0xC0 && C < 0x2000 && C != 0xD7 && C != 0xF7) ||
                      (C > 0x303F && C < 0xD800) ||
                      (C >= 0x20000 && C < 0x32000);
  return Letter ? Length : 0;
}

bool isUtf8(std::string_view Text) {
  while (!Text.empty()) {
    const size_t Length = utf8SequenceLength(Text);
    if (Length == 0)
      return false;
    Text.remove_prefix(Length);
  }
  return true;
}

void appendUtf8(std::string &Text, char32_t Character) {
  unsigned Trailing = 0;
  for (const char32_t Threshold : Thresholds)
    Trailing += Character >= Threshold ? 1 : 0;
  const unsigned Marker = Trailing == 0 ? 0 : 0xff80U >> Trailing;
  Text += static_cast<char>(Marker | (Character >> (6 * Trailing)));
  while (Trailing-- > 0)
    Text += static_cast<char>(0x80U | ((Character >> (6 * Trailing)) & 0x3fU));
}

} // namespace gnnc
