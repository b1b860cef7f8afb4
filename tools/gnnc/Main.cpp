// gnnc's command line.

#include "runtime/support/Process.h"
#include "runtime/support/Usage.h"
#include "tools/gnnc/Commands.h"

using namespace gnnc;

static constexpr int WrongUsage = 2;

static CLI::App *addCommand(CLI::App &App, ModelRequest &Model,
                            const std::string &Name, const std::string &Help) {
  CLI::App *Command = App.add_subcommand(Name, Help);
  Command->add_option("model", Model.Path, "The .gnn file")->required();
  Command->add_option("-D", Model.Defines, "Override a const")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false)
      ->check([](const std::string &Text) {
        return Text.find('=') == std::string::npos ? "write -D name=value" : "";
      });
  if (Name == "check")
    return Command;
  Command
      ->add_option("--precision", Model.Precision,
                   "How features and activations are stored")
      ->check(CLI::IsMember({"f32", "bf16", "f16"}))
      ->capture_default_str();
  Command
      ->add_option("--cpu", Model.Cpu,
                   "The CPU to build for; x86-64-v3 runs on most machines")
      ->capture_default_str();
  Command->add_option("--disable", Model.Disabled, "Optimisations to leave out")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(optionalPassNames()));
  return Command;
}

namespace {

/// What the commands' own options say.
struct Request {
  ModelRequest Model;
  std::string Device = "cpu";
  std::string Output, Stage, Shell;
  std::vector<std::string> Files;
  bool Cached = false, Interface = false, OnlyCheck = false;
};

} // namespace

/// For the Python package, which calls a program as a layer.
static void addLayerOptions(CLI::App &Compile, Request &Asked) {
  codegen::LayerOptions &Layer = Asked.Model.Layer;
  CLI::Option *Wanted =
      Compile
          .add_flag("--forward-backward", Layer.Wanted,
                    "Write a layer's two programs, and no trainer")
          ->group("")
          ->excludes("--shared");
  for (CLI::Option *Each :
       {Compile.add_flag("--evaluating", Layer.Evaluating,
                         "Compute what evaluation does"),
        Compile.add_option("--only", Layer.Device, "The one target")
            ->check(CLI::IsMember({"cpu", "cuda"})),
        Compile.add_option("--orders", Layer.Orders,
                           "The derivatives to take, as JSON"),
        Compile.add_flag("--interface", Asked.Interface,
                         "Print what the layer takes and gives instead")})
    Each->group("")->needs(Wanted);
}

static void addCompile(CLI::App &App, Request &Asked) {
  CLI::App &Compile =
      *addCommand(App, Asked.Model, "compile",
                  "Write a trainer, or a library for inference");
  CLI::Option *Output =
      Compile
          .add_option("-o,--output", Asked.Output,
                      "The default is model, or libmodel.so with --shared")
          ->type_name("FILE");
  CLI::Option *Shared =
      Compile.add_flag("--shared", Asked.Model.Shared,
                       "Write libNAME.so and its C header, NAME.h");
  Compile.add_option("--emit", Asked.Stage, "Print this stage instead")
      ->check(CLI::IsMember(stageNames()))
      ->excludes(Output)
      ->excludes(Shared);
  // For the Python package.
  Compile
      .add_flag("--cached", Asked.Cached,
                "Keep the result in the cache, and print its path")
      ->group("");
  addLayerOptions(Compile, Asked);
  Compile.add_flag_callback(
      "--list-passes",
      [] {
        for (const std::string &Name : optionalPassNames())
          std::cout << Name << "\n";
        throw CLI::Success();
      },
      "Print the names that --disable takes");
  addExamples(Compile,
              {"gnnc compile model.gnn -o model",
               "gnnc compile model.gnn --precision bf16 -D hidden=64",
               "gnnc compile model.gnn --shared -o libmodel.so --cpu x86-64-v3",
               "gnnc compile model.gnn --emit ptx"});
}

static void addCommands(CLI::App &App, Request &Asked) {
  addCompile(App, Asked);
  addExamples(
      *addCommand(
           App, Asked.Model, "run",
           "Compile, with a cache, and train; other flags go to the trainer")
           ->allow_extras(),
      {"gnnc run model.gnn --data tables",
       "gnnc run model.gnn -D hidden=64 --data tables --epochs 20 --out wide"});
  addExamples(*addCommand(App, Asked.Model, "check", "Report errors only"),
              {"gnnc check model.gnn"});
  CLI::App &Explain = *addCommand(
      App, Asked.Model, "explain",
      "List the kernels, what they store, and the compiler's choices");
  Explain
      .add_option("--device", Asked.Device, "The target whose kernels to list")
      ->check(CLI::IsMember({"cpu", "cuda"}))
      ->capture_default_str();
  addExamples(Explain, {"gnnc explain model.gnn --device cuda",
                        "gnnc explain model.gnn --disable hoist-node-work"});

  CLI::App &Format =
      *App.add_subcommand("fmt", "Lay source files out in the standard way");
  Format
      .add_option("files", Asked.Files,
                  "The files to rewrite, or - for standard input and output")
      ->required();
  Format.add_flag(
      "--check", Asked.OnlyCheck,
      "Only list the files that would change, and fail if any would");
  addExamples(Format, {"gnnc fmt model.gnn", "gnnc fmt --check *.gnn"});

  App.add_subcommand("import", "Convert a dataset to a memory-mapped store");
  App.add_subcommand("init", "Print a working model for a dataset");
  App.add_subcommand("partition", "Cut a store into parts, one for each rank");
  App.add_subcommand("report", "Make a web page of training runs");

  CLI::App &Completion =
      *App.add_subcommand("completion", "Print a shell's completion script");
  Completion.add_option("shell", Asked.Shell, "The shell")
      ->check(CLI::IsMember({"bash", "zsh", "fish"}))
      ->required();
  addExamples(Completion, {"gnnc completion bash > gnnc.bash",
                           "gnnc completion zsh > _gnnc",
                           "gnnc completion fish > gnnc.fish"});
}

static int complete(const CLI::App &App, const std::string &Shell) {
  std::vector<CommandUsage> Commands;
  for (const CLI::App *Command : App.get_subcommands(nullptr))
    Commands.push_back({Command->get_name(), Command->get_description()});
  return printCompletion(Shell, Commands, listOptions(App));
}

static int dispatch(int Argc, char **Argv) {
  std::vector<std::string> Words(Argv + 1, Argv + Argc);
  if (!Words.empty() && isForeign(Words[0]))
    return runForeign(Words);

  CLI::App App("A compiler for graph neural networks.", "gnnc");
  addProgramFlags(App);
  App.require_subcommand(1);
  Request Asked;
  addCommands(App, Asked);
  addExamples(App,
              {"gnnc init tables > model.gnn",
               "gnnc run model.gnn --data tables --out first",
               "gnnc report first --out report.html", "gnnc compile --help"});
  try {
    App.parse(Argc, Argv);
  } catch (const CLI::ParseError &Problem) {
    return App.exit(Problem) == 0 ? 0 : WrongUsage;
  }

  const CLI::App &Command = *App.get_subcommands().front();
  const std::string &Name = Command.get_name();
  if (Asked.Interface)
    return printInterface(Asked.Model);
  if (Name == "compile" && !Asked.Stage.empty())
    return emit(Asked.Model, Asked.Stage);
  if (Name == "compile" && Command.count("--output") == 0)
    Asked.Output = Asked.Model.Shared ? "libmodel.so" : "model";
  if (Name == "compile")
    return (Asked.Cached ? compileToCache : compile)(Asked.Model, Asked.Output);
  if (Name == "run")
    return run(Asked.Model, Command.remaining());
  if (Name == "fmt")
    return formatFiles(Asked.Files, Asked.OnlyCheck);
  if (Name == "completion")
    return complete(App, Asked.Shell);
  return Name == "check" ? check(Asked.Model)
                         : explain(Asked.Model, Asked.Device == "cuda");
}

int main(int Argc, char **Argv) {
  openStandardDescriptors();
  try {
    return dispatch(Argc, Argv);
  } catch (const std::exception &Problem) {
    std::cerr << "gnnc: error: " << Problem.what() << "\n";
    return 1;
  }
}
