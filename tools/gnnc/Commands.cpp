#include "tools/gnnc/Commands.h"

#include "codegen/Compilation.h"
#include "codegen/Explain.h"
#include "codegen/backend/Backend.h"
#include "codegen/link/Files.h"
#include "codegen/link/Library.h"
#include "frontend/Frontend.h"
#include "frontend/format/Format.h"
#include "passes/Pipeline.h"
#include "runtime/support/CommandFiles.h"
#include "runtime/support/ProgressLine.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/SHA256.h"
#include "llvm/Support/WithColor.h"
#include "llvm/Support/thread.h"

#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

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

/// Of the runtime's object for shared libraries, with no extension.
static std::string libraryPath() {
  return (sys::path::parent_path(runtimePath()) + "/gnnc-library").str();
}

static std::string importerPath() { return sibling("gnnc-import"); }

static codegen::Options optionsOf(const ModelRequest &Model) {
  return {Model.Precision, Model.Cpu, Model.Disabled, Model.Layer};
}

/// Fails if the command would replace a file that it reads.
static Error checkFiles(ArrayRef<std::string> Sources,
                        ArrayRef<std::string> Outputs) try {
  CommandFiles Files;
  for (const std::string &Path : Sources)
    Files.reads(Path, "the model");
  for (const std::string &Path : {ownPath(), runtimePath(), importerPath(),
                                  libraryPath() + ".o", libraryPath() + ".h"})
    Files.reads(Path, "gnnc's own");
  for (const std::string &Path : Outputs)
    Files.writes(Path, "-o");
  Files.prints();
  return Error::success();
} catch (const std::runtime_error &Problem) {
  return createStringError(Problem.what());
}

/// Translates the model and, if it has no errors and none of its files is among
/// `Outputs`, hands it to `Use`.
static int withModel(const ModelRequest &Model,
                     function_ref<Error(Translation &)> Use,
                     ArrayRef<std::string> Outputs = {}) {
  frontend::Options Settings{.Color = errs().has_colors()};
  for (StringRef Define : Model.Defines)
    Settings.Defines.emplace_back(Define.split('='));
  int Status = 1;
  // The emitters recurse along a chain of ops.
  constexpr unsigned StackBytes = 1U << 30;
  llvm::thread(std::optional(StackBytes), [&] {
    mlir::MLIRContext Context;
    if (auto Result = translateFile(Context, Model.Path, Settings, errs()))
      Status =
          report(checkFiles(Result->Paths, Outputs)) || report(Use(*Result));
  }).join();
  return Status;
}

/// Says what the compiler is doing, if it takes long.
static Expected<codegen::TrainerParts>
compileWithProgress(const ModelRequest &Model, Translation &Source) {
  constexpr std::chrono::seconds Interval(2);
  std::atomic<const char *> Doing = "reading";
  std::promise<void> Finished;
  std::jthread Watcher([&, End = Finished.get_future()] {
    ProgressLine Line(/*Quiet=*/false);
    while (End.wait_for(Interval) == std::future_status::timeout)
      Line.show(Doing.load(), Model.Path);
  });
  auto Parts =
      codegen::compile(*Source.Module, Source.Declared, optionsOf(Model),
                       [&](const char *Stage) { Doing = Stage; });
  Finished.set_value();
  return Parts;
}

static Error write(const ModelRequest &Model, Translation &Source,
                   StringRef Output) {
  auto Parts = compileWithProgress(Model, Source);
  if (!Parts)
    return Parts.takeError();
  return Model.Shared
             ? codegen::writeLibrary(sys::path::parent_path(runtimePath()),
                                     *Parts, Output)
             : codegen::writeTrainer(Model.Layer.Wanted ? "" : runtimePath(),
                                     *Parts, Output);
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
  std::vector<std::string> Outputs{Output};
  if (Model.Shared)
    Outputs.push_back(codegen::headerPathOf(Output));
  return withModel(
      Model, [&](Translation &Source) { return write(Model, Source, Output); },
      Outputs);
}

static Error printText(Expected<std::string> Text) {
  if (!Text)
    return Text.takeError();
  outs() << *Text;
  return flushOutput();
}

int gnnc::emit(const ModelRequest &Model, const std::string &Stage) {
  return withModel(Model, [&](Translation &Source) {
    return printText(codegen::emitStage(*Source.Module, Source.Declared,
                                        optionsOf(Model), Stage));
  });
}

int gnnc::printInterface(const ModelRequest &Model) {
  return withModel(Model, [&](Translation &Source) {
    return printText(codegen::emitInterface(*Source.Module, Source.Declared,
                                            optionsOf(Model), Source.Paths));
  });
}

int gnnc::explain(const ModelRequest &Model, bool Cuda) {
  return withModel(Model, [&](Translation &Source) {
    codegen::Choices Made(*Source.Module->getContext());
    if (Error Problem =
            codegen::fuseFor(Cuda, *Source.Module, optionsOf(Model)))
      return Problem;
    codegen::explain(*Source.Module, Made, outs());
    return flushOutput();
  });
}

/// Names a result by all that goes into it.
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
  Add({Model.Path, Model.Precision, Cpu->Name, Model.Shared ? "shared" : ""});
  if (const codegen::LayerOptions &Layer = Model.Layer; Layer.Wanted)
    Add({Layer.Evaluating ? "evaluating" : "", Layer.Device, Layer.Orders});
  for (const std::string &Program :
       {ownPath(), runtimePath(), libraryPath() + ".o"}) {
    fs::file_status Status;
    if (!fs::status(Program, Status))
      Add({Program, std::to_string(Status.getSize()),
           std::to_string(
               Status.getLastModificationTime().time_since_epoch().count())});
  }
  return toHex(Hash.final(), /*LowerCase=*/true).substr(0, 32);
}

/// Gives the path of the result in the cache, and compiles it if it is not
/// there. Each file appears whole, so processes may do this at the same time.
static Expected<std::string> findOrWrite(const ModelRequest &Model,
                                         Translation &Source, StringRef Name) {
  std::string Key;
  if (Error Problem = cacheKey(Model, Source).moveInto(Key))
    return Problem;
  SmallString<128> Folder(sys::Process::GetEnv("GNNC_CACHE_DIR").value_or(""));
  if (Folder.empty() && sys::path::cache_directory(Folder))
    sys::path::append(Folder, "gnnc");
  if (std::error_code Problem = fs::create_directories(Folder))
    return createStringError("cannot make the cache '" + Folder + "': " +
                             Problem.message() + "; set GNNC_CACHE_DIR");
  std::string Path = (Folder + "/" + Key).str();
  if (!Name.empty()) {
    if (std::error_code Problem = fs::create_directory(Path))
      return createFileError(Path, Problem);
    Path += "/" + sys::path::filename(Name).str();
  }
  if (!fs::exists(Path))
    if (Error Problem = write(Model, Source, Path))
      return Problem;
  return Path;
}

int gnnc::compileToCache(const ModelRequest &Model, const std::string &Name) {
  return withModel(Model, [&](Translation &Source) {
    // A library takes its name from its file's.
    auto Path = findOrWrite(Model, Source, Model.Shared ? Name : "");
    return Path ? printText(*Path + "\n") : Path.takeError();
  });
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
  std::vector<std::string> Words{"train"};
  int Status = withModel(Model, [&](Translation &Source) -> Error {
    for (const std::string &Path : Source.Paths)
      append_values(Words, "--compiled-from", Path);
    return findOrWrite(Model, Source, "").moveInto(Trainer);
  });
  append_range(Words, TrainFlags);
  return Status ? Status : become(Trainer, Words);
}

/// Keeps the file's permissions, and any link that leads to it.
static Error replaceText(const std::string &Path, StringRef Text) {
  SmallString<128> Real;
  std::error_code Problem = fs::real_path(Path, Real);
  if (!Problem)
    Problem = fs::access(Real, fs::AccessMode::Write);
  ErrorOr<fs::perms> Mode = Problem ? Problem : fs::getPermissions(Real);
  if (!Mode)
    return createStringError("cannot write '" + Path +
                             "': " + Mode.getError().message());
  if (Error Failure = codegen::writeFile(Real, Text, *Mode))
    return Failure;
  return errorCodeToError(fs::setPermissions(Real, *Mode));
}

int gnnc::formatFiles(const std::vector<std::string> &Paths, bool OnlyCheck) {
  if (report(checkFiles(Paths, {})))
    return 1;
  int Status = 0;
  for (const std::string &Path : Paths) {
    const bool Piped = Path == "-";
    auto Result = frontend::formatFile(Piped ? "/dev/stdin" : Path, errs());
    if (!Result) {
      Status = 1;
    } else if (OnlyCheck) {
      outs() << (Result->Changed ? Path + "\n" : "");
      Status |= Result->Changed ? 1 : 0;
    } else if (Piped) {
      outs() << Result->Text;
    } else if (Result->Changed) {
      Status |= report(replaceText(Path, Result->Text));
    }
  }
  return Status | report(flushOutput());
}

static Expected<std::string> askForOptions(const std::string &Program) {
  SmallString<128> File;
  if (std::error_code Problem = fs::createTemporaryFile("gnnc", "txt", File))
    return createStringError("cannot make a temporary file: " +
                             Problem.message());
  const FileRemover Remove(File);
  if (sys::ExecuteAndWait(Program, {Program, "--list-options"}, std::nullopt,
                          {std::nullopt, File.str(), std::nullopt}) != 0)
    return createStringError("cannot run '" + Program + "'");
  return codegen::readFile(File, "the list of options");
}

int gnnc::printCompletion(const std::string &Shell,
                          std::vector<CommandUsage> Commands,
                          std::string Options) {
  for (const std::string &Program : {importerPath(), runtimePath()}) {
    auto More = askForOptions(Program);
    if (!More)
      return report(More.takeError());
    Options += *More;
  }
  for (StringRef Line : split(Options, '\n')) {
    const StringRef Owner = Line.split('\t').first;
    for (CommandUsage &Command : Commands)
      if (Command.Name == (Owner == "train" ? "run" : Owner))
        Command.Options += Line.str() + "\n";
  }
  outs() << completionScript(Shell, Commands);
  return report(flushOutput());
}

bool gnnc::isForeign(const std::string &Command) {
  return Command == "import" || Command == "init" || Command == "partition" ||
         Command == "report";
}

int gnnc::runForeign(const std::vector<std::string> &Words) {
  return become(Words[0] == "report" ? runtimePath() : importerPath(), Words);
}
