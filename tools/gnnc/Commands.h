// What each of gnnc's commands does. Each returns the exit status.

#ifndef GNNC_TOOLS_GNNC_COMMANDS_H
#define GNNC_TOOLS_GNNC_COMMANDS_H

#include <string>
#include <vector>

namespace gnnc {

struct ModelRequest {
  std::string Path;
  /// Each is `name=value`.
  std::vector<std::string> Defines;
  std::string Precision = "f32", Cpu = "native";
  std::vector<std::string> Disabled;
};

std::vector<std::string> stageNames();
std::vector<std::string> optionalPassNames();

int check(const ModelRequest &Model);
int compile(const ModelRequest &Model, const std::string &Output);
int emit(const ModelRequest &Model, const std::string &Stage);
int explain(const ModelRequest &Model);
/// Becomes the trainer's `train` command, unless that fails.
int run(const ModelRequest &Model, const std::vector<std::string> &TrainFlags);
/// Becomes the program of that name in gnnc's own folder, unless that fails.
int runSibling(const std::string &Name, const std::vector<std::string> &Words);

} // namespace gnnc

#endif
