// gnnc's command line.

#include "tools/gnnc/Commands.h"

#include <CLI/CLI.hpp>

#include <iostream>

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

static int dispatch(int Argc, char **Argv) {
  std::vector<std::string> Words(Argv + 1, Argv + Argc);
  if (!Words.empty() && (Words[0] == "import" || Words[0] == "init"))
    return runSibling("gnnc-import", Words);

  CLI::App App("A compiler for graph neural networks.", "gnnc");
  App.set_version_flag("--version", "gnnc " GNNC_VERSION);
  App.require_subcommand(1);
  ModelRequest Model;
  std::string Output = "model", Stage;

  CLI::App *Compile = addCommand(App, Model, "compile", "Write a trainer");
  CLI::Option *OutputFlag =
      Compile->add_option("-o,--output", Output, "The trainer")
          ->capture_default_str();
  Compile->add_option("--emit", Stage, "Print this stage instead")
      ->check(CLI::IsMember(stageNames()))
      ->excludes(OutputFlag);
  Compile->add_flag_callback(
      "--list-passes",
      [] {
        for (const std::string &Name : optionalPassNames())
          std::cout << Name << "\n";
        throw CLI::Success();
      },
      "Print the names that --disable takes");
  CLI::App *Run =
      addCommand(
          App, Model, "run",
          "Compile, with a cache, and train; other flags go to the trainer")
          ->allow_extras();
  CLI::App *Check = addCommand(App, Model, "check", "Report errors only");
  addCommand(App, Model, "explain",
             "List the kernels, their source lines and what they store");
  App.add_subcommand("import", "Convert a dataset to a memory-mapped store");
  App.add_subcommand("init", "Print a working model for a dataset");

  try {
    App.parse(Argc, Argv);
  } catch (const CLI::ParseError &Problem) {
    return App.exit(Problem) == 0 ? 0 : WrongUsage;
  }
  if (*Compile)
    return Stage.empty() ? compile(Model, Output) : emit(Model, Stage);
  if (*Run)
    return run(Model, Run->remaining());
  return *Check ? check(Model) : explain(Model);
}

int main(int Argc, char **Argv) {
  try {
    return dispatch(Argc, Argv);
  } catch (const std::exception &Problem) {
    std::cerr << "gnnc: error: " << Problem.what() << "\n";
    return 1;
  }
}
