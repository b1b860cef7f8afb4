#ifndef GNNC_RUNTIME_TRAIN_EVENTFILE_H
#define GNNC_RUNTIME_TRAIN_EVENTFILE_H

#include <filesystem>
#include <fstream>
#include <string_view>

namespace gnnc {

/// The log as TensorBoard reads it: an event for each epoch.
class EventFile {
public:
  /// Makes the file say what `Log`, the text of metrics.jsonl, does. Events
  /// that it has already stay in place, for a reader that has it open.
  EventFile(std::filesystem::path Path, std::string_view Log);

  /// `Line` is one of the log.
  void add(std::string_view Line);

private:
  void write(const std::string &Record);

  std::filesystem::path Path;
  std::ofstream File;
};

} // namespace gnnc

#endif
