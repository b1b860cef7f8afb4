#ifndef GNNC_RUNTIME_SUPPORT_UTF8_H
#define GNNC_RUNTIME_SUPPORT_UTF8_H

#include <string>
#include <string_view>

namespace gnnc {

/// The length of the character that starts `Text`, or 0 if it is not UTF-8.
size_t utf8SequenceLength(std::string_view Text);

/// The length of the letter beyond ASCII that starts `Text`, or else 0. A model
/// can have any of these in a name.
size_t wideLetterLength(std::string_view Text);

bool isUtf8(std::string_view Text);

/// False, with nothing added, if `Character` is not one.
bool appendUtf8(std::string &Text, char32_t Character);

} // namespace gnnc

#endif
