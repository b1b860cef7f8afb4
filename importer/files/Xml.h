#ifndef GNNC_IMPORTER_FILES_XML_H
#define GNNC_IMPORTER_FILES_XML_H

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>

struct XML_ParserStruct; // NOLINT(readability-identifier-naming): Expat's name.

namespace gnnc::importer {

/// An opening tag. Names have no prefix of a namespace.
struct XmlTag {
  std::string_view Name;
  /// Names and values in turn, and then null.
  const char **Attributes;

  std::optional<std::string> find(std::string_view Attribute) const;
  /// Empty if it is absent.
  std::string operator[](std::string_view Attribute) const {
    return find(Attribute).value_or("");
  }
};

/// Parses XML piece by piece with Expat, which fetches nothing that a file
/// refers to. Its functions may throw.
class XmlParser {
public:
  /// With `IsUtf8`, the encoding that the text declares is passed over.
  explicit XmlParser(std::string File, bool IsUtf8 = false);
  XmlParser(const XmlParser &) = delete;
  XmlParser &operator=(const XmlParser &) = delete;
  ~XmlParser() = default;

  std::function<void(const XmlTag &)> OnStart = [](const XmlTag &) {};
  /// Gets an element's name, and the text since the tag before.
  std::function<void(std::string_view, const std::string &)> OnEnd =
      [](std::string_view, const std::string &) {};

  /// An empty piece is the end. Throws an Error if it is not well-formed.
  void feed(std::string_view Piece);

  int64_t line() const;
  /// The file and that line.
  std::string place() const;

private:
  /// An exception may not pass through Expat's frames.
  template <typename Action> static void guard(void *Self, Action Act);

  std::string Name, Text;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_ParserStruct *)> Parser;
  std::exception_ptr Failure;
};

} // namespace gnnc::importer

#endif
