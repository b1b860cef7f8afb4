// What each of gnnc's commands does. Each returns the exit status.

#ifndef GNNC_TOOLS_GNNC_COMMANDS_H
#define GNNC_TOOLS_GNNC_COMMANDS_H

#include "codegen/LayerOptions.h"
#include "tools/gnnc/Completion.h"

#include <string>
#include <vector>

namespace gnnc {

struct ModelRequest {
  std::string Path;
  /// Each is `name=value`.
  std::vector<std::string> Defines;
  std::string Precision = "f32", Cpu = "native";
  std::vector<std::string> Disabled;
  codegen::LayerOptions Layer;
  /// Asks for a library in place of a trainer.
  bool Shared = false;
};

std::vector<std::string> stageNames();
std::vector<std::string> optionalPassNames();

int check(const ModelRequest &Model);
int compile(const ModelRequest &Model, const std::string &Output);
/// Prints the path of the result in the cache.
int compileToCache(const ModelRequest &Model, const std::string &Name);
int emit(const ModelRequest &Model, const std::string &Stage);
/// Prints what the model takes and gives as a layer.
int printInterface(const ModelRequest &Model);
int explain(const ModelRequest &Model, bool Cuda);
/// Becomes the trainer's `train` command, unless that fails.
int run(const ModelRequest &Model, const std::vector<std::string> &TrainFlags);
/// A path of "-" goes from standard input to standard output.
int formatFiles(const std::vector<std::string> &Paths, bool OnlyCheck);
/// `Options` lists gnnc's own. Those of other programs are asked for.
int printCompletion(const std::string &Shell,
                    std::vector<CommandUsage> Commands, std::string Options);

/// Whether another program has this command.
bool isForeign(const std::string &Command);
/// Becomes the program that has the command `Words[0]`, unless that fails.
int runForeign(const std::vector<std::string> &Words);

} // namespace gnnc

#endif
