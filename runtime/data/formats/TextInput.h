#ifndef GNNC_RUNTIME_DATA_FORMATS_TEXTINPUT_H
#define GNNC_RUNTIME_DATA_FORMATS_TEXTINPUT_H

#include "runtime/support/Error.h"
#include "runtime/support/InputFile.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

struct gzFile_s; // NOLINT(readability-identifier-naming): zlib's name.

namespace gnnc::data {

/// Takes `--encoding`, or else the model's `encoding` if that is not empty, for
/// every text file with no byte-order mark. Throws an Error if iconv does not
/// know it.
void setTextEncoding(const std::optional<std::string> &Flag,
                     const std::string &OfModel);

class EncodingError : public Error {
public:
  using Error::Error;
};

/// The text of a file, whether or not it is packed with gzip, as UTF-8 with no
/// byte-order mark. A file that should be UTF-8 already is handed on unchecked.
class TextInput {
public:
  explicit TextInput(const std::filesystem::path &Path, bool MayBePipe = false);

  /// Before any `read`: throws an Error if the file starts as those of some
  /// format do that is not lines of text.
  void refuseOtherFormats() const;

  /// Whether a byte-order mark or `--encoding` has named the encoding.
  bool hasNamedEncoding() const { return Marked || Converter; }

  /// Appends some more text to `Text`. False at the end.
  bool read(std::string &Text);

  /// Throws an EncodingError for a line, counted from 1.
  [[noreturn]] void refuse(int64_t Line) const;

private:
  bool readRaw();
  void chooseEncoding();
  void convert(std::string &Text, bool Last);

  std::string Name;
  std::optional<InputFile> Source;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s *)> File;
  /// Read from the file and not yet handed on.
  std::string Raw;
  uint64_t Unpacked = 0;
  std::string Encoding = "UTF-8";
  bool Marked = false;
  /// iconv's descriptor, or null for UTF-8.
  std::unique_ptr<void, int (*)(void *)> Converter;
  /// In the text that has been converted.
  int64_t LineFeeds = 0, Returns = 0;
};

/// Reads a text file line by line, as UTF-8 with no line ends.
class LineReader {
public:
  explicit LineReader(const std::filesystem::path &Path, bool MayBePipe = false)
      : Name(Path), Input(Path, MayBePipe) {
    Input.refuseOtherFormats();
  }

  /// Reads a line, which is valid until the next call. False at the end.
  bool next();

  std::string_view text() const { return Line; }
  /// From 1.
  int64_t number() const { return Number; }
  /// The file and that number.
  std::string place() const;

private:
  std::string Name;
  TextInput Input;
  std::string Buffer;
  size_t Position = 0;
  std::string_view Line;
  int64_t Number = 0;
};

/// The lines of a text file or a pipe, in UTF-8.
std::vector<std::string> readLines(const std::filesystem::path &Path);

} // namespace gnnc::data

#endif
