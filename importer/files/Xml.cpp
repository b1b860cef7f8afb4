#include "importer/files/Xml.h"

#include "runtime/data/formats/Limits.h"

#include <expat.h>
#include <fmt/format.h>

namespace gnnc::importer {

static std::string_view withoutPrefix(std::string_view Name) {
  return Name.substr(Name.find(':') + 1);
}

std::optional<std::string> XmlTag::find(std::string_view Attribute) const {
  for (const char **Pair = Attributes; *Pair != nullptr; Pair += 2)
    if (withoutPrefix(Pair[0]) == Attribute)
      return Pair[1];
  return std::nullopt;
}

template <typename Action> void XmlParser::guard(void *Self, Action Act) {
  XmlParser &This = *static_cast<XmlParser *>(Self);
  try {
    if (!This.Failure)
      Act(This);
  } catch (...) {
    This.Failure = std::current_exception();
    XML_StopParser(This.Parser.get(), /*resumable=*/XML_FALSE);
  }
}

XmlParser::XmlParser(std::string File, bool IsUtf8)
    : Name(std::move(File)),
      Parser(XML_ParserCreate(IsUtf8 ? "UTF-8" : nullptr), XML_ParserFree) {
  if (!Parser)
    throw std::bad_alloc();
  XML_SetUserData(Parser.get(), this);
  XML_SetStartElementHandler(
      Parser.get(), [](void *Self, const char *Tag, const char **Attributes) {
        guard(Self, [=](XmlParser &This) {
          This.Text.clear();
          This.OnStart({withoutPrefix(Tag), Attributes});
        });
      });
  XML_SetEndElementHandler(Parser.get(), [](void *Self, const char *Tag) {
    guard(Self, [=](XmlParser &This) {
      This.OnEnd(withoutPrefix(Tag), This.Text);
      This.Text.clear();
    });
  });
  XML_SetCharacterDataHandler(
      Parser.get(), [](void *Self, const char *Piece, int Size) {
        guard(Self, [=](XmlParser &This) {
          This.Text.append(Piece, static_cast<size_t>(Size));
          if (This.Text.size() > data::MaxLineBytes)
            throw data::LimitError(
                fmt::format("{}: a text is longer than {}, which is the limit",
                            This.place(), formatBytes(data::MaxLineBytes)));
        });
      });
}

void XmlParser::feed(std::string_view Piece) {
  const XML_Status Status =
      XML_Parse(Parser.get(), Piece.data(), static_cast<int>(Piece.size()),
                Piece.empty() ? 1 : 0);
  if (Failure)
    std::rethrow_exception(Failure);
  if (Status == XML_STATUS_OK)
    return;
  const XML_Error Code = XML_GetErrorCode(Parser.get());
  throw Error(fmt::format(
      "{}: the XML is {}: {}{}", place(),
      Piece.empty() ? "cut short" : "not valid", XML_ErrorString(Code),
      Code == XML_ERROR_INVALID_TOKEN || Code == XML_ERROR_UNKNOWN_ENCODING
          ? "; if the text is not UTF-8, name its encoding with --encoding"
          : ""));
}

int64_t XmlParser::line() const {
  return static_cast<int64_t>(XML_GetCurrentLineNumber(Parser.get()));
}

std::string XmlParser::place() const {
  return fmt::format("{}:{}", Name, line());
}

} // namespace gnnc::importer
