#include "runtime/support/AtomicFile.h"

#include "runtime/support/CommandFiles.h"
#include "runtime/support/Error.h"
#include "runtime/support/InputFile.h"
#include "runtime/support/Stopwatch.h"

#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <random>
#include <sys/file.h>
#include <thread>
#include <unistd.h>
#include <utility>

namespace fs = std::filesystem;

namespace gnnc {

static constexpr size_t BufferBytes = size_t{1} << 18U;

/// Processes that share a folder may have the same id, in containers or on
/// other machines.
static std::string temporaryName(const fs::path &Path) {
  std::random_device Source;
  const uint64_t Number = std::uniform_int_distribution<uint64_t>()(Source);
  return Path.parent_path() / (".gnnc-partial-" + std::to_string(Number));
}

/// A file with no name leaves nothing behind even if the process is killed.
static OpenFile openUnnamed(const fs::path &Folder, unsigned Mode) {
  OpenFile File(open(Folder.empty() ? "." : Folder.c_str(),
                     O_TMPFILE | O_WRONLY | O_CLOEXEC, Mode));
  return access(File.path().c_str(), F_OK) == 0 ? std::move(File) : OpenFile();
}

AtomicFile::AtomicFile(fs::path Target, unsigned Mode)
    : Path(std::move(Target)) {
  std::error_code Ignored;
  const fs::file_status Status = fs::status(Path, Ignored);
  Direct = fs::exists(Status) && !fs::is_regular_file(Status);
  if (Direct) {
    File.Number = open(Path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    if (fs::is_symlink(Path, Ignored))
      Path = realPath(Path);
    File = openUnnamed(Path.parent_path(), Mode);
  }
  if (!File && !Direct) {
    Temporary = temporaryName(Path);
    File.Number =
        open(Temporary.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, Mode);
  }
  if (!File)
    fail();
}

AtomicFile::~AtomicFile() {

  if (!Temporary.empty())
    unlink(Temporary.c_str());
}

void AtomicFile::fail() const {
  throwSystemError("cannot write " + Path.string());
}

void AtomicFile::writeThrough(std::string_view Bytes) {
  if (!File.write(Bytes))
    fail();
}

void AtomicFile::write(std::string_view Bytes) {
  Size += Bytes.size();
  if (Pending.size() + Bytes.size() > BufferBytes) {
    writeThrough(Pending);
    Pending.clear();
  }
  if (Bytes.size() > BufferBytes)
    writeThrough(Bytes);
  else
    Pending += Bytes;
}

void AtomicFile::commit() {
  writeThrough(Pending);
  Pending.clear();
  checkInputs();
  if (Direct)
    return;
  if (fsync(File.Number) != 0)
    fail();
  if (Temporary.empty()) {
    // A link cannot replace a file, so the file gets a name to rename.
    std::string Name = temporaryName(Path);
    if (linkat(AT_FDCWD, File.path().c_str(), AT_FDCWD, Name.c_str(),
               AT_SYMLINK_FOLLOW) != 0)
      fail();
    Temporary = std::move(Name);
  }
  // A program cannot be run while it is open for writing.
  if (close(File.release()) != 0 ||
      std::rename(Temporary.c_str(), Path.c_str()) != 0)
    fail();
  Temporary.clear();
}

void writeFileAtomically(const fs::path &Path, std::string_view Bytes) {
  AtomicFile File(Path);
  File.write(Bytes);
  File.commit();
}

void syncFolder(const fs::path &Path) {
  // Some file systems refuse, and have no other way.
  fsync(OpenFile(open(Path.c_str(), O_RDONLY | O_CLOEXEC)).Number);
}

OpenFile lockFolder(const fs::path &Path) {
  OpenFile Folder(open(Path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!Folder)
    throwSystemError("cannot open " + Path.string());
  // The ranks of a killed job take a moment to end.
  constexpr double Patience = 2;
  for (Stopwatch Waited;
       flock(Folder.Number, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;) {
    if (Waited.seconds() > Patience)
      throw Error(Path.string() + " is in use by another process");
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return Folder;
}

void createFolder(const std::filesystem::path &Path) {
  std::error_code Problem;
  std::filesystem::create_directories(Path, Problem);
  if (Problem)
    throw Error("cannot create the folder " + Path.string() + ": " +
                Problem.message());
}

} // namespace gnnc
