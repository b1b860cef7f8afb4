#ifndef GNNC_RUNTIME_SUPPORT_COMMANDFILES_H
#define GNNC_RUNTIME_SUPPORT_COMMANDFILES_H

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace gnnc {

/// Where a file is or would be made: an absolute path with no links, even if
/// a link dangles or some folders are yet to be created.
std::filesystem::path realPath(const std::filesystem::path &Path);

/// The files of one command, which it lists before it does any work, so that it
/// replaces nothing that it reads. An output is checked against all that was
/// listed before it. Devices and pipes are never in the way.
class CommandFiles {
public:
  /// Says, of a path below a folder, whether a file there would be read.
  using Filter = std::function<bool(const std::filesystem::path &Relative)>;

  /// `What` is for messages, such as "the weights". An empty path is ignored,
  /// here and in `writes`.
  void reads(const std::filesystem::path &File, const std::string &What);
  void looksIn(const std::filesystem::path &Folder, const std::string &What,
               Filter WouldRead);

  /// Throws an Error if a file or folder at `Path`, which `Flag` chose, would
  /// replace an input or another output, or become part of an input.
  void writes(const std::filesystem::path &Path, const std::string &Flag);
  /// Throws an Error if standard output is an input, as after `>>`.
  void prints() const;

private:
  struct Entry {
    std::filesystem::path Given, Real;
    std::string What;
    Filter WouldRead;

    bool isAt(const std::filesystem::path &Other) const;
  };

  std::vector<Entry> Inputs, Folders, Outputs;
};

} // namespace gnnc

#endif
