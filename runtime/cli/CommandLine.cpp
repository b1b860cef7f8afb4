#include "runtime/cli/CommandLine.h"

#include "runtime/support/Error.h"
#include "runtime/train/Settings.h"

#include <CLI/CLI.hpp>

#include <charconv>

namespace gnnc {
namespace {

constexpr int MaxThreads = 4096;

struct SettingFlag {
  const char *Key, *Type, *Help;
};

constexpr SettingFlag BatchFlags[] = {
    {"batch_size", "N", "Graphs in a batch; 0 for all at once"},
    {"batch_nodes", "N", "The most nodes in a batch of graphs"},
    {"batch_edges", "N", "The most edges in a batch of graphs"},
    {"fanout", "[SET=]N,...", "Neighbours for each hop; -1 takes all"}};

constexpr SettingFlag TrainFlags[] = {
    {"epochs", "N", "Passes over the training rows"},
    {"optimizer", "NAME", "adam, adamw or sgd"},
    {"lr", "[GLOB=]X", "The learning rate; 0 freezes. Can be repeated"},
    {"weight_decay", "[GLOB=]X", "Weight decay. Can be repeated"},
    {"momentum", "X", "SGD's momentum"},
    {"clip_norm", "X", "The largest gradient norm; 0 for no limit"},
    {"schedule", "FORM",
     "constant, cosine(WARMUP), step(EVERY,FACTOR) or "
     "plateau(FACTOR,PATIENCE)"},
    {"accumulate", "N", "Batches in one update"},
    {"eval_every", "N", "Epochs between evaluations; 0 for never"},
    {"monitor", "NAME", "The metric that picks the best epoch"},
    {"patience", "N", "Stop after this many epochs with no new best"},
    {"time", "FIELD", "The time field that bounds sampling"}};

class Parser {
public:
  Parser();
  std::optional<Arguments> parse(int Count, const char *const *Words);

private:
  CLI::App &addCommand(Command Which, const char *Name, const char *Help);
  void addSettings(CLI::App &To, std::span<const SettingFlag> Flags);
  static CLI::Option *addPath(CLI::App &To, const char *Flag,
                              std::filesystem::path &Path, const char *Type,
                              const char *Help);
  void refuseFutureFeatures() const;

  CLI::App App{"A graph neural network, compiled by gnnc."};
  Arguments Parsed;
  std::string Seed = "0", Pairs;
  int Ranks = 1, TopK = 0;
  bool Resume = false;
};

Parser::Parser() {
  App.require_subcommand(1);
  App.option_defaults()->take_last();

  CLI::App &Train = addCommand(Command::Train, "train",
                               "Train, and print the best epoch's metrics");
  addPath(Train, "--out", Parsed.Out, "RUN",
          "The run's folder; by default the next of runs/1, runs/2, ...");
  Train.add_flag("--overwrite", Parsed.Overwrite, "Replace an older run");
  Train.add_flag("--debug-nan", Parsed.DebugNan,
                 "Name the source line that first gives a NaN or an infinity");
  Train.add_flag("--resume", Resume)->group("");
  addSettings(Train, TrainFlags);

  addCommand(Command::Eval, "eval", "Print the metrics of each split");

  CLI::App &Predict =
      addCommand(Command::Predict, "predict", "Write the model's outputs");
  addPath(Predict, "--out", Parsed.Out, "DIR", "The folder for the outputs")
      ->required();
  addPath(Predict, "--ids", Parsed.Ids, "FILE", "Only these ids, one a line");
  Predict.add_option("--format", Parsed.Format, "The default is csv")
      ->check(CLI::IsMember({"csv", "npy"}));
  Predict.add_option("--pairs", Pairs)->group("");
  Predict.add_option("--top-k", TopK)->group("");

  CLI::App &Grad = addCommand(Command::Grad, "grad",
                              "Write one step's loss, outputs and gradients");
  addPath(Grad, "--out", Parsed.Out, "FILE", "The safetensors file to write")
      ->required();

  addSettings(addCommand(Command::Plan, "plan",
                         "Print a run's memory and steps without starting it"),
              TrainFlags);
}

CLI::Option *Parser::addPath(CLI::App &To, const char *Flag,
                             std::filesystem::path &Path, const char *Type,
                             const char *Help) {
  auto Store = [&Path, Flag](const std::string &Text) {
    if (Text.empty())
      throw UsageError(std::string(Flag) + ": the path is empty");
    Path = Text;
  };
  return To.add_option_function<std::string>(Flag, Store, Help)
      ->type_name(Type);
}

CLI::App &Parser::addCommand(Command Which, const char *Name,
                             const char *Help) {
  CLI::App &Added = *App.add_subcommand(Name, Help);
  Added.callback([this, Which] { Parsed.Chosen = Which; });
  addPath(Added, "--data", Parsed.Data, "DIR", "A table folder or a store")
      ->required();
  addPath(Added, "--weights", Parsed.Weights, "FILE",
          "A safetensors file or a run folder");
  Added.add_option("--device", Parsed.Device, "The default is auto")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  Added.add_option("--threads", Parsed.Threads, "By default one for each core")
      ->check(CLI::Range(1, MaxThreads));
  Added.add_option("--seed", Seed, "The default is 0")->type_name("N");
  Added.add_option("--ranks", Ranks)->check(CLI::PositiveNumber)->group("");
  addSettings(Added, BatchFlags);
  return Added;
}

void Parser::addSettings(CLI::App &To, std::span<const SettingFlag> Flags) {
  for (const SettingFlag &Flag : Flags) {
    auto Store = [this, Flag](const std::vector<std::string> &Values) {
      for (const std::string &Text : Values) {
        size_t Equals = Flag.Type[0] == '[' ? Text.rfind('=') : Text.npos;
        Parsed.Settings.push_back(
            {Flag.Key, Equals == Text.npos ? "" : Text.substr(0, Equals),
             Text.substr(Equals + 1)});
      }
      return true;
    };
    To.add_option(flagFor(Flag.Key), CLI::callback_t(Store), Flag.Help)
        ->type_name(Flag.Type)
        ->take_all();
  }
}

void Parser::refuseFutureFeatures() const {
  if (Ranks > 1)
    throw Error("--ranks: running on several ranks is not supported yet");
  if (Resume)
    throw Error("--resume is not supported yet; to go on from a run's weights, "
                "give --weights RUN/last.safetensors and a new --out");
  if (!Pairs.empty() || TopK != 0)
    throw Error("--pairs and --top-k: link prediction is not supported yet");
}

std::optional<Arguments> Parser::parse(int Count, const char *const *Words) {
  try {
    App.parse(Count, Words);
  } catch (const CLI::Success &Help) {
    App.exit(Help);
    return std::nullopt;
  } catch (const CLI::ParseError &Mistake) {
    throw UsageError(App.get_subcommands().empty()
                         ? "expected a command: train, eval, predict, grad or "
                           "plan"
                         : Mistake.what());
  }
  // CLI11 would read 010 as octal, and wrap a negative number.
  const char *End = Seed.data() + Seed.size();
  auto [Stop, Status] = std::from_chars(Seed.data(), End, Parsed.Seed);
  if (Status != std::errc() || Stop != End)
    throw UsageError(
        "--seed: expected a whole number from 0 to 2^64 - 1, not " +
        quote(Seed));
  refuseFutureFeatures();
  return Parsed;
}

} // namespace

std::optional<Arguments> parseCommandLine(int Count, const char *const *Words) {
  return Parser().parse(Count, Words);
}

} // namespace gnnc
