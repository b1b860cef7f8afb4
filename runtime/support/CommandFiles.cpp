#include "runtime/support/CommandFiles.h"

#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace fs = std::filesystem;

namespace gnnc {

/// `Links` is how many more may be followed, which ends a loop of them.
static fs::path followLinks(fs::path Real, const fs::path &Rest, int &Links) {
  std::error_code Ignored;
  for (const fs::path &Part : Rest) {
    if (Part == "..")
      Real = Real.parent_path();
    else if (fs::is_symlink(Real / Part, Ignored) && Links-- > 0)
      Real = followLinks(Real, fs::read_symlink(Real / Part, Ignored), Links);
    else if (!Part.empty() && Part != ".")
      Real /= Part;
  }
  return Real;
}

fs::path realPath(const fs::path &Path) {
  constexpr int MostLinks = 40;
  int Links = MostLinks;
  return followLinks({}, fs::absolute(Path), Links);
}

/// The second test finds hard links, bind mounts and another case of a name.
bool CommandFiles::Entry::isAt(const fs::path &Other) const {
  std::error_code Ignored;
  return Real == Other || fs::equivalent(Real, Other, Ignored);
}

void CommandFiles::reads(const fs::path &File, const std::string &What) {
  if (std::error_code Ignored; !File.empty() && !fs::is_other(File, Ignored) &&
                               !fs::is_directory(File, Ignored))
    Inputs.push_back({File, realPath(File), What, nullptr});
}

void CommandFiles::looksIn(const fs::path &Folder, const std::string &What,
                           Filter WouldRead) {
  Folders.push_back({Folder, realPath(Folder), What, std::move(WouldRead)});
}

void CommandFiles::writes(const fs::path &Path, const std::string &Flag) {
  if (std::error_code Ignored; Path.empty() || fs::is_other(Path, Ignored))
    return;
  const fs::path Real = realPath(Path);
  auto Refuse = [&](const std::string &Why) {
    throw Error(fmt::format("writing {} {}; give another {}", Path.string(),
                            Why, Flag));
  };
  for (const Entry &Input : Inputs)
    if (Input.isAt(Real))
      Refuse(fmt::format("would overwrite {} {}, which this command reads",
                         Input.What, Input.Given.string()));
  for (const Entry &Output : Outputs)
    if (Output.isAt(Real))
      Refuse(fmt::format("would overwrite {}, which it writes for {}",
                         Output.Given.string(), Output.What));
  for (fs::path Above = Real; Above.has_relative_path();) {
    Above = Above.parent_path();
    if (std::error_code Ignored; fs::is_regular_file(Above, Ignored))
      Refuse("needs a folder where the file " + Above.string() + " is");
    for (const Entry &Folder : Folders)
      if (Folder.isAt(Above) &&
          Folder.WouldRead(Real.lexically_relative(Above)))
        Refuse(fmt::format("would change what is read from {} {}", Folder.What,
                           Folder.Given.string()));
  }
  Outputs.push_back({Path, Real, Flag, nullptr});
}

void CommandFiles::prints() const {
  for (const Entry &Input : Inputs)
    if (Input.isAt("/proc/self/fd/1"))
      throw Error(
          fmt::format("standard output goes to {} {}, which this command reads",
                      Input.What, Input.Given.string()));
}

} // namespace gnnc
