#include "runtime/train/Settings.h"

#include "runtime/abi/Means.h"
#include "runtime/abi/SetInfo.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"
#include "runtime/support/Integers.h"

#include <fnmatch.h>

#include <cmath>

namespace gnnc {
namespace {

double real(std::string_view Text) {
  double Value = 0;
  if (!parseExactly(Text, Value) || Value < 0 ||
      !std::isfinite(static_cast<float>(Value)))
    throw Error("expected a number of at least 0, not " + quote(Text));
  return Value;
}

double belowOne(std::string_view Text) {
  double Value = 0;
  if (!parseExactly(Text, Value) || std::isnan(Value) || Value < 0 ||
      Value >= 1)
    throw Error("expected a number of at least 0 and below 1, not " +
                quote(Text));
  return Value;
}

void setBetas(std::string_view Text, AdamRates &To) {
  const std::vector<std::string_view> Both = data::splitAt(Text, ",");
  if (Both.size() != 2)
    throw Error("expected two numbers, such as 0.9,0.999, not " + quote(Text));
  To = {belowOne(Both[0]), belowOne(Both[1]), To.Epsilon};
}

/// With 0, a weight that has had no gradient would get 0 / 0.
float epsilon(std::string_view Text) {
  float Value = 0;
  if (!parseExactly(Text, Value) || !std::isnormal(Value) || Value < 0)
    throw Error("expected a number above 0, not " + quote(Text));
  return Value;
}

data::Fold fold(std::string_view Text) {
  data::Fold Named;
  const std::vector<std::string_view> Both = data::splitAt(Text, "/");
  if (Text != "none" &&
      (Both.size() != 2 || !parseExactly(Both[0], Named.Number) ||
       !parseExactly(Both[1], Named.Count) || Named.Number < 1 ||
       Named.Count < std::max(Named.Number, 2)))
    throw Error("expected a fold from 1/K to K/K, such as 2/5, or none, not " +
                quote(Text));
  return Named;
}

int64_t whole(std::string_view Text, int64_t Least = 0) {
  int64_t Value = 0;
  if (!parseExactly(Text, Value) || Value < Least)
    throw Error("expected a whole number of at least " + std::to_string(Least) +
                ", not " + quote(Text));
  return Value;
}

Optimizer optimizer(std::string_view Text) {
  if (Text == "adam")
    return Optimizer::Adam;
  if (Text == "adamw")
    return Optimizer::AdamW;
  if (Text == "sgd")
    return Optimizer::Sgd;
  throw Error("expected adam, adamw or sgd, not " + quote(Text));
}

Schedule schedule(std::string_view Text) {
  std::string_view Name = Text.substr(0, Text.find('('));
  std::vector<std::string_view> Given;
  if (Name != Text && Text.ends_with(')'))
    Given = data::splitAt(
        Text.substr(Name.size() + 1, Text.size() - Name.size() - 2), ",");
  auto Argument = [&](size_t I, std::string_view Key) {
    size_t Equals = Given[I].find('=');
    bool Named =
        Equals != Text.npos && data::trimmed(Given[I].substr(0, Equals)) == Key;
    return Named ? data::trimmed(Given[I].substr(Equals + 1)) : Given[I];
  };
  using Form = Schedule::Form;
  if (Text == "constant")
    return {};
  if (Text == "cosine" || Text == "cosine()")
    return {Form::Cosine};
  if (Name == "cosine" && Given.size() == 1)
    return {Form::Cosine, whole(Argument(0, "warmup"))};
  if (Name == "step" && Given.size() == 2)
    return {Form::Step, whole(Argument(0, "every"), 1),
            real(Argument(1, "factor"))};
  if (Name == "plateau" && Given.size() == 2)
    return {Form::Plateau, whole(Argument(1, "patience")),
            real(Argument(0, "factor"))};
  throw Error("expected constant, cosine(WARMUP), step(EVERY,FACTOR) or "
              "plateau(FACTOR,PATIENCE), not " +
              quote(Text));
}

std::string monitor(const plan::Plan &Plan, const std::string &Text) {
  if (Text == "train_loss")
    return "loss";
  std::vector<std::string> Names = {"loss"};
  for (const plan::Metric &Metric : Plan.Metrics) {
    if (Metric.Function != plan::PlainMean)
      Names.push_back(Metric.Name);
    else if (Text == Metric.Name || Text == "val_" + Metric.Name)
      throw Error("the metric " + quote(Metric.Name) +
                  " does not say which values are better; end its line with "
                  "`, better = higher` or `, better = lower`");
  }
  std::string Choices = "train_loss";
  for (const std::string &Name : Names) {
    if (Text == Name || Text == "val_" + Name)
      return "val_" + Name;
    Choices += ", val_" + Name;
  }
  throw Error("expected one of " + Choices + ", not " + quote(Text));
}

bool matches(const std::string &Glob, const std::string &Name) {
  return fnmatch(Glob.c_str(), Name.c_str(), 0) == 0;
}

void setPerParameter(const plan::Plan &Plan, const plan::Setting &Given,
                     PerParameter &To) {
  if (Given.Pattern.empty()) {
    To.Default = real(Given.Value);
    return;
  }
  To.Globs.emplace_back(Given.Pattern, real(Given.Value));
  if (std::ranges::none_of(Plan.Declared.Parameters, [&](const auto &Each) {
        return Each.Learned && matches(Given.Pattern, Each.Name);
      }))
    warn("the " + Given.Key + " glob " + quote(Given.Pattern) +
         " matches no parameter");
}

void setFanout(const plan::Plan &Plan, const plan::Setting &Given,
               Fanouts &To) {
  if (!Given.Pattern.empty() &&
      std::ranges::none_of(Plan.Declared.Tables, [&](const plan::Table &Each) {
        return Each.Name == Given.Pattern &&
               Each.Kind == plan::TableKind::Edges;
      }))
    throw Error("the model has no edge set " + quote(Given.Pattern));
  std::vector<int64_t> Hops;
  for (std::string_view Hop : data::splitAt(Given.Value, ","))
    Hops.push_back(whole(Hop, Fanouts::All));
  To.ByTable[Given.Pattern] = std::move(Hops);
}

std::string timeField(const plan::Plan &Plan, const std::string &Text) {
  if (std::optional<std::string> Field = findTimeField(Plan, Text))
    return *Field;
  throw Error("expected a time field of the first loss's set, or none, not " +
              quote(Text));
}

void setSampling(std::string_view Text, Batching &To) {
  if (Text != "latest" && Text != "uniform")
    throw Error("expected latest or uniform, not " + quote(Text));
  To.Neighbours.Latest = To.EvalNeighbours.Latest = Text == "latest";
}

/// A resumed run may switch from a policy to a log, or back.
void setBalancing(const plan::Setting &Given, Balancing &To) {
  bool Replays = Given.Key == "replay_shares";
  std::string Value =
      Given.Value == (Replays ? "none" : "off") ? "" : Given.Value;
  To.Policy = Replays ? "" : Value;
  To.Replayed = Replays ? Value : "";
}

void interpret(const plan::Plan &Plan, const plan::Setting &Given,
               Settings &To) {
  const std::map<std::string_view, int64_t *> Counts = {
      {"epochs", &To.Epochs},
      {"eval_every", &To.EvalEvery},
      {"patience", &To.Patience},
      {"batch_graphs", &To.Batch.Budget.Graphs},
      {"batch_nodes", &To.Batch.Budget.Nodes},
      {"batch_edges", &To.Batch.Budget.Edges},
      {"checkpoint_every", &To.CheckpointEvery},
      {"balance_every", &To.Balance.Every},
      {"accumulate", &To.Accumulate}};
  const auto &[Key, Pattern, Value] = Given;
  if (Counts.contains(Key))
    *Counts.at(Key) =
        whole(Value, Key == "accumulate" || Key == "balance_every" ? 1 : 0);
  else if (Key == "lr" || Key == "weight_decay")
    setPerParameter(Plan, Given, Key == "lr" ? To.Rate : To.Decay);
  else if (Key == "momentum" || Key == "clip_norm")
    (Key == "momentum" ? To.Momentum : To.ClipNorm) = real(Value);
  else if (Key == "betas")
    setBetas(Value, To.Adam);
  else if (Key == "eps")
    To.Adam.Epsilon = epsilon(Value);
  else if (Key == "ema_decay")
    To.AverageDecay = belowOne(Value);
  else if (Key == "fold")
    To.Fold = fold(Value);
  else if (Key == "optimizer")
    To.Kind = optimizer(Value);
  else if (Key == "schedule")
    To.Rates = schedule(Value);
  else if (Key == "monitor")
    To.Monitor = monitor(Plan, Value);
  else if (Key == "batch_size")
    To.Batch.Size = (To.PicksBatchSize = Value == "auto") ? 0 : whole(Value);
  else if (Key == "fanout" || Key == "eval_fanout")
    setFanout(Plan, Given,
              Key == "fanout" ? To.Batch.Neighbours : To.Batch.EvalNeighbours);
  else if (Key == "sample")
    setSampling(Value, To.Batch);
  else if (Key == "time")
    To.Batch.Time = timeField(Plan, Value);
  else if (Key == "balance" || Key == "replay_shares")
    setBalancing(Given, To.Balance);
  else if (Key == "placement")
    To.Places.Path = Value == "none" ? "" : Value;
  else
    throw Error("this trainer does not know it");
}

void apply(const plan::Plan &Plan, const plan::Setting &Given, Settings &To) {
  interpret(Plan, Given, To);
  std::erase_if(To.Spelled, [&](const plan::Setting &Earlier) {
    return Earlier.Key == Given.Key && Earlier.Pattern == Given.Pattern;
  });
  To.Spelled.push_back(Given);
}

} // namespace

double PerParameter::of(const std::string &Parameter) const {
  double Value = Default;
  for (const auto &[Glob, Given] : Globs)
    if (matches(Glob, Parameter))
      Value = Given;
  return Value;
}

Settings::Settings(const plan::Plan &Plan, std::span<const plan::Setting> Flags)
    : Flags(Flags.begin(), Flags.end()) {
  for (auto [Key, Value] : {std::pair{"optimizer", "adam"},
                            {"lr", "0.001"},
                            {"epochs", "100"},
                            {"eval_every", "1"}})
    apply(Plan, {Key, "", Value}, *this);
  for (const plan::Setting &Given : Plan.Declared.Settings) {
    try {
      apply(Plan, Given, *this);
    } catch (const Error &Problem) {
      throw Error("the model's train key " + Given.Key + ": " + Problem.what());
    }
  }
  for (const plan::Setting &Given : Flags) {
    if (Given.Key == "fanout" && Given.Pattern.empty()) {
      std::erase_if(Spelled, [](auto &Each) { return Each.Key == "fanout"; });
      Batch.Neighbours.ByTable.clear();
    }
    try {
      apply(Plan, Given, *this);
    } catch (const Error &Problem) {
      throw UsageError(flagFor(Given.Key) + ": " + Problem.what());
    }
  }
  // A file that a later flag has replaced may be gone.
  if (!Places.Path.empty())
    Places = PlacementFile::read(Places.Path);
  if (Batch.Neighbours.Latest && Batch.Time.empty())
    throw Error("sampling the latest edges needs a time bound; write `time = "
                "SET.FIELD` in `train`, or give --time or --sample uniform");
  // PyTorch's AdamW decays unless it is told not to.
  if (Kind == Optimizer::AdamW && std::ranges::none_of(Spelled, [](auto &Each) {
        return Each.Key == "weight_decay" && Each.Pattern.empty();
      }))
    apply(Plan, {"weight_decay", "", "0.01"}, *this);
}

std::optional<std::string> findTimeField(const plan::Plan &Plan,
                                         const std::string &Text) {
  int Batched =
      Plan.Seeds == plan::None ? plan::None : rootTable(Plan, Plan.Seeds);
  for (int I = 0; I < std::ssize(Plan.Declared.Tables); ++I) {
    const plan::Table &Table = Plan.Declared.Tables[I];
    for (const plan::Field &Field : Table.Fields)
      if (Field.Kind == plan::FieldKind::Time &&
          (Batched == plan::None || Batched == I) &&
          (Text == Field.Name || Text == Table.Name + "." + Field.Name))
        return Field.Name;
  }
  return Text == "none" ? std::optional<std::string>("") : std::nullopt;
}

std::string flagFor(std::string Key) {
  std::ranges::replace(Key, '_', '-');
  return "--" + Key;
}

} // namespace gnnc
