#ifndef GNNC_RUNTIME_DATA_FORMATS_TEXTINPUT_H
#define GNNC_RUNTIME_DATA_FORMATS_TEXTINPUT_H

#include "runtime/support/InputFile.h"

#include <memory>
#include <string>

struct gzFile_s; // NOLINT(readability-identifier-naming): zlib's name.

namespace gnnc::data {

/// The text of a file, whether or not it is packed with gzip, with UTF-16
/// turned into UTF-8 and no byte-order mark.
class TextInput {
public:
  explicit TextInput(const std::filesystem::path &Path);

  /// Appends some more text to `Text`. False at the end.
  bool read(std::string &Text);

private:
  enum class Encoding : uint8_t { Bytes, Utf16Little, Utf16Big };
  struct Closer {
    void operator()(gzFile_s *File) const;
  };

  bool readRaw();
  void detectEncoding();
  void decodeUtf16(std::string &Text);

  std::string Name;
  InputFile Source;
  std::unique_ptr<gzFile_s, Closer> File;
  /// Read from the file and not yet handed on.
  std::string Raw;
  uint64_t Unpacked = 0;
  Encoding Form = Encoding::Bytes;
};

/// Converts Windows-1252, which spreadsheets write, to UTF-8.
std::string fromWindows1252(std::string_view Text);

} // namespace gnnc::data

#endif
