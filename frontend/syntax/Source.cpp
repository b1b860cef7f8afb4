#include "frontend/syntax/Source.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

#include <algorithm>

namespace gnnc::frontend {
namespace {

std::string toUtf8(std::string_view Bytes) {
  const llvm::ArrayRef<char> Raw(Bytes.data(), Bytes.size());
  std::string Text;
  if (!llvm::hasUTF16ByteOrderMark(Raw) ||
      !llvm::convertUTF16ToUTF8String(Raw, Text))
    Text = Bytes;
  return Text;
}

std::string normalize(std::string_view Bytes) {
  const std::string Decoded = toUtf8(Bytes);
  std::string_view Rest = Decoded;
  if (Rest.starts_with("\xEF\xBB\xBF"))
    Rest.remove_prefix(3);
  // The end-of-file mark of DOS editors.
  if (Rest.ends_with('\x1A'))
    Rest.remove_suffix(1);
  std::string Text;
  for (size_t I = 0; I < Rest.size(); ++I) {
    if (Rest[I] != '\r')
      Text += Rest[I];
    else if (I + 1 == Rest.size() || Rest[I + 1] != '\n')
      Text += '\n';
  }
  return Text;
}

} // namespace

SourceFile::SourceFile(std::string_view Path, std::string_view Bytes)
    : Name(printable(Path)), Text(normalize(Bytes)), LineStarts{0} {
  for (uint32_t I = 0; I < Text.size(); ++I)
    if (Text[I] == '\n')
      LineStarts.push_back(I + 1);
}

Position SourceFile::position(uint32_t Offset) const {
  const auto Next = std::ranges::upper_bound(LineStarts, Offset);
  return {static_cast<uint32_t>(Next - LineStarts.begin()),
          Offset - Next[-1] + 1};
}

std::string_view SourceFile::line(uint32_t Number) const {
  const auto Rest = std::string_view(Text).substr(LineStarts[Number - 1]);
  return Rest.substr(0, Rest.find('\n'));
}

FileId Sources::add(std::string_view Name, std::string_view Bytes) {
  Files.emplace_back(Name, Bytes);
  return static_cast<FileId>(Files.size() - 1);
}

std::string_view Sources::text(Span Where) const {
  return std::string_view(Files[Where.File].text())
      .substr(Where.Begin, Where.End - Where.Begin);
}

std::string Sources::mention(Span Where, std::string_view Fallback) const {
  constexpr size_t Longest = 40;
  const std::string_view Text = Where.isValid() ? text(Where) : "";
  if (Text.empty() || Text.size() > Longest ||
      Text.find('\n') != std::string_view::npos)
    return std::string(Fallback);
  return quote(Text);
}

Character firstCharacter(std::string_view Text) {
  const auto *Begin = reinterpret_cast<const llvm::UTF8 *>(Text.data());
  const llvm::UTF8 *Next = Begin;
  llvm::UTF32 Code = 0;
  if (llvm::convertUTF8Sequence(&Next, Begin + Text.size(), &Code,
                                llvm::strictConversion) != llvm::conversionOK)
    return {Character::Invalid, 1};
  return {Code, static_cast<uint32_t>(Next - Begin)};
}

std::string printable(std::string_view Text) {
  std::string Result;
  while (!Text.empty()) {
    const auto [Code, Bytes] = firstCharacter(Text);
    if (Code == '\t')
      Result += ' ';
    else if (Code != Character::Invalid &&
             llvm::sys::unicode::isPrintable(static_cast<int>(Code)))
      Result += Text.substr(0, Bytes);
    else
      Result += "\uFFFD";
    Text.remove_prefix(Bytes);
  }
  return Result;
}

std::string quote(std::string_view Text) {
  return "`" + std::string(Text) + "`";
}

} // namespace gnnc::frontend
