#include "tools/gnnc/Commands.h"

#include "codegen/Compilation.h"
#include "codegen/Explain.h"
#include "codegen/link/Backend.h"
#include "frontend/Frontend.h"
#include "passes/Pipeline.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SHA256.h"
#include "llvm/Support/WithColor.h"
#include "llvm/Support/thread.h"

#include <unistd.h>

using namespace gnnc;
using namespace llvm;
using frontend::Translation;
namespace fs = sys::fs;

static int report(Error Problem) {
  if (!Problem)
    return 0;
  WithColor::error(errs(), "gnnc") << toString(std::move(Problem)) << "\n";
  return 1;
}

static std::string ownPath() { return fs::getMainExecutable("gnnc", nullptr); }

static std::string sibling(StringRef Name) {
  return (sys::path::parent_path(ownPath()) + "/" + Name).str();
}

static std::string runtimePath() {
  return sys::Process::GetEnv("GNNC_RUNTIME").value_or(sibling("gnnc-runtime"));
}

static codegen::Options optionsOf(const ModelRequest &Model) {
  return {Model.Precision, Model.Cpu, Model.Disabled};
}

/// Translates the model and, if it has no errors, hands it to `Use`.
static int withModel(const ModelRequest &Model,
                     function_ref<Error(Translation &)> Use) {
  frontend::Options Settings{.Color = errs().has_colors()};
  for (StringRef Define : Model.Defines)
    Settings.Defines.emplace_back(Define.split('='));
  int Status = 1;
  llvm::thread(std::optional(codegen::CompilerStackBytes), [&] {
    mlir::MLIRContext Context;
    if (auto Result = translateFile(Context, Model.Path, Settings, errs()))
      Status = report(Use(*Result));
  }).join();
  return Status;
}

static Error writeTrainer(const ModelRequest &Model, Translation &Source,
                          StringRef Output) {
  auto Parts =
      codegen::compile(*Source.Module, Source.Declared, optionsOf(Model));
  return Parts ? codegen::writeTrainer(runtimePath(), *Parts, Output)
               : Parts.takeError();
}

static Error flushOutput() {
  outs().flush();
  std::error_code Problem = outs().error();
  outs().clear_error();
  return Problem ? createStringError("cannot write to standard output: " +
                                     Problem.message())
                 : Error::success();
}

std::vector<std::string> gnnc::stageNames() {
  std::vector<std::string> Names(codegen::stageNames().begin(),
                                 codegen::stageNames().end());
  for (const gnn::PassInfo *Pass : gnn::pipeline())
    if (!is_contained(Names, Pass->Name))
      Names.push_back(Pass->Name.str());
  return Names;
}

std::vector<std::string> gnnc::optionalPassNames() {
  std::vector<std::string> Names;
  for (const gnn::PassInfo *Pass : gnn::pipeline())
    if (Pass->Optional && !is_contained(Names, Pass->Name))
      Names.push_back(Pass->Name.str());
  return Names;
}

int gnnc::check(const ModelRequest &Model) {
  return withModel(Model, [](Translation &) { return Error::success(); });
}

int gnnc::compile(const ModelRequest &Model, const std::string &Output) {
  if (fs::equivalent(Model.Path, Output))
    return report(createStringError("the trainer would overwrite the model '" +
                                    Output + "'; name another file with -o"));
  return withModel(Model, [&](Translation &Source) {
    return writeTrainer(Model, Source, Output);
  });
}

int gnnc::emit(const ModelRequest &Model, const std::string &Stage) {
  return withModel(Model, [&](Translation &Source) {
    auto Text = codegen::emitStage(*Source.Module, Source.Declared,
                                   optionsOf(Model), Stage);
    if (!Text)
      return Text.takeError();
    outs() << *Text;
    return flushOutput();
  });
}

int gnnc::explain(const ModelRequest &Model) {
  return withModel(Model, [&](Translation &Source) {
    if (Error Problem = codegen::fuseForCpu(*Source.Module, optionsOf(Model)))
      return Problem;
    codegen::explain(*Source.Module, outs());
    return flushOutput();
  });
}

/// Names a trainer by all that goes into it.
static Expected<std::string> cacheKey(const ModelRequest &Model,
                                      const Translation &Source) {
  auto Cpu = codegen::findCpu(Model.Cpu);
  if (!Cpu)
    return Cpu.takeError();
  SHA256 Hash;
  auto Add = [&](ArrayRef<std::string> Texts) {
    Hash.update(std::to_string(Texts.size()) + ":");
    for (const std::string &Text : Texts)
      Hash.update(std::to_string(Text.size()) + ":" + Text);
  };
  Add(Source.Sources);
  Add(Model.Defines);
  Add(Model.Disabled);
  Add(Cpu->Features);
  Add({Model.Path, Model.Precision, Cpu->Name});
  for (const std::string &Program : {ownPath(), runtimePath()}) {
    fs::file_status Status;
    if (!fs::status(Program, Status))
      Add({Program, std::to_string(Status.getSize()),
           std::to_string(
               Status.getLastModificationTime().time_since_epoch().count())});
  }
  return toHex(Hash.final(), /*LowerCase=*/true).substr(0, 32);
}

static Expected<std::string> cacheFolder() {
  SmallString<128> Folder(sys::Process::GetEnv("GNNC_CACHE_DIR").value_or(""));
  if (Folder.empty() && sys::path::cache_directory(Folder))
    sys::path::append(Folder, "gnnc");
  if (std::error_code Problem = fs::create_directories(Folder))
    return createStringError("cannot make the cache '" + Folder + "': " +
                             Problem.message() + "; set GNNC_CACHE_DIR");
  return Folder.str().str();
}

static int become(const std::string &Program, std::vector<std::string> Words) {
  Words.insert(Words.begin(), Program);
  std::vector<char *> Arguments;
  Arguments.reserve(Words.size() + 1);
  for (std::string &Word : Words)
    Arguments.push_back(Word.data());
  Arguments.push_back(nullptr);
  execv(Program.c_str(), Arguments.data());
  return report(createStringError("cannot run '" + Program +
                                  "': " + errnoAsErrorCode().message()));
}

int gnnc::run(const ModelRequest &Model,
              const std::vector<std::string> &TrainFlags) {
  std::string Trainer;
  int Status = withModel(Model, [&](Translation &Source) -> Error {
    std::string Folder, Key;
    if (Error Problem = cacheFolder().moveInto(Folder))
      return Problem;
    if (Error Problem = cacheKey(Model, Source).moveInto(Key))
      return Problem;
    Trainer = Folder + "/" + Key;
    return fs::can_execute(Trainer) ? Error::success()
                                    : writeTrainer(Model, Source, Trainer);
  });
  std::vector<std::string> Words{"train"};
  append_range(Words, TrainFlags);
  return Status ? Status : become(Trainer, Words);
}

int gnnc::runSibling(const std::string &Name,
                     const std::vector<std::string> &Words) {
  return become(sibling(Name), Words);
}
