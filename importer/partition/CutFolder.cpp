#include "importer/partition/CutFolder.h"

#include "runtime/data/store/Store.h"
#include "runtime/support/AtomicFile.h"
#include "runtime/support/CommandFiles.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <sys/stat.h>

namespace fs = std::filesystem;

namespace gnnc::importer {
namespace {

/// Goes by the name, so that a damaged part can be replaced.
bool isPartFile(const fs::directory_entry &Entry) {
  const std::string Name = Entry.path().filename();
  const size_t Digit = Name.find_first_of("0123456789");
  return Digit != std::string::npos && !Entry.is_directory() &&
         Name == data::partPath({}, static_cast<int>(
                                        std::strtol(&Name[Digit], nullptr, 10)))
                     .filename();
}

/// Removes the parts, whole or unfinished, and nothing else.
void removeParts(const fs::path &Folder) {
  std::error_code Failure, Ignored;
  for (fs::directory_iterator Entry(Folder, Failure), End; Entry != End;
       Entry.increment(Failure))
    if (isPartFile(*Entry) ||
        Entry->path().filename().string().starts_with(".gnnc-partial-"))
      fs::remove(*Entry, Ignored);
}

void removeCut(const fs::path &Folder) {
  if (std::error_code Ignored; fs::is_symlink(Folder, Ignored))
    return;
  removeParts(Folder);
  rmdir(Folder.c_str());
}

} // namespace

CutFolder::CutFolder(const fs::path &Path)
    : Given(Path), Target(realPath(Path)), Draft(hiddenName("partial")) {
  checkTarget();
  createFolder(Target.parent_path());
  // The name is fixed, so that the next run clears what a killed one left.
  createFolder(Draft);
  try {
    DraftLock = lockFolder(Draft);
  } catch (const Error &Failure) {
    throw Error(
        fmt::format("cannot write {}: {}", Given.string(), Failure.what()));
  }
  // The lock may have been won on a folder that another run has since renamed.
  std::error_code Ignored;
  struct stat Locked{}, Named{};
  if (fstat(DraftLock.Number, &Locked) != 0 ||
      lstat(Draft.c_str(), &Named) != 0 || Locked.st_ino != Named.st_ino)
    throw Error(fmt::format("cannot write {}: {} is in use, or is a link",
                            Given.string(), Draft.string()));
  removeParts(Draft);
  if (!fs::is_empty(Draft, Ignored))
    throw Error(fmt::format("cannot write {}: {} has other files in it",
                            Given.string(), Draft.string()));
}

CutFolder::~CutFolder() {
  if (HasDraft)
    removeCut(Draft);
}

fs::path CutFolder::hiddenName(const char *Suffix) const {
  return Target.parent_path() /
         fmt::format(".{}.gnnc-{}", Target.filename().string(), Suffix);
}

void CutFolder::checkTarget() const {
  struct stat Own{}, Above{};
  if (stat(Target.c_str(), &Own) != 0)
    return;
  if (!S_ISDIR(Own.st_mode))
    throw Error(Given.string() +
                " exists and is not a folder; it was left alone");
  std::error_code Failure;
  for (fs::directory_iterator Entry(Target, Failure), End; Entry != End;
       Entry.increment(Failure))
    if (!isPartFile(*Entry))
      throw Error(fmt::format("{} is a folder with other files in it, such as "
                              "{}; give the parts a folder of their own",
                              Given.string(),
                              quote(Entry->path().filename().string())));
  if (Failure || access(Target.c_str(), W_OK) != 0)
    throwSystemError("cannot write " + Given.string());
  const bool IsMount = stat(Target.parent_path().c_str(), &Above) == 0 &&
                       Above.st_dev != Own.st_dev;
  if (IsMount || fs::equivalent(Target, ".", Failure))
    throw Error(fmt::format(
        "{} is {}, so it cannot be replaced whole; name a new folder in it",
        Given.string(), IsMount ? "a mount point" : "the working folder"));
}

void CutFolder::replaceOlder() {
  OlderLock = lockFolder(Target);
  std::error_code Ignored;
  fs::permissions(Draft, fs::status(Target, Ignored).permissions(), Ignored);
  // The older cut then has the draft's name, and is removed as one.
  if (renameat2(AT_FDCWD, Draft.c_str(), AT_FDCWD, Target.c_str(),
                RENAME_EXCHANGE) == 0)
    return;
  if (errno != EINVAL && errno != ENOSYS)
    throwSystemError("cannot write " + Given.string());
  // NFS cannot exchange names, so for a moment there is no such folder.
  const fs::path Aside = hiddenName("older");
  removeCut(Aside);
  if (std::rename(Target.c_str(), Aside.c_str()) != 0)
    throwSystemError("cannot write " + Given.string());
  if (std::rename(Draft.c_str(), Target.c_str()) != 0) {
    const int Cause = errno;
    (void)std::rename(Aside.c_str(), Target.c_str());
    errno = Cause;
    throwSystemError("cannot write " + Given.string());
  }
  HasDraft = false;
}

void CutFolder::commit() {
  syncFolder(Draft);
  checkTarget();
  if (std::error_code Ignored; fs::exists(Target, Ignored))
    replaceOlder();
  else if (std::rename(Draft.c_str(), Target.c_str()) == 0)
    HasDraft = false;
  else
    throwSystemError("cannot write " + Given.string());
  syncFolder(Target.parent_path());
  removeCut(hiddenName("older"));
}

} // namespace gnnc::importer
