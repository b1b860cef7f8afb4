#include "importer/init/Printer.h"

#include "importer/init/Network.h"
#include "runtime/data/Schema.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

/// A path for a command in a comment. One that a shell or a comment could take
/// for anything else is replaced.
std::string shellWord(const std::string &Path) {
  const bool Plain = std::ranges::all_of(Path, [](unsigned char C) {
    return std::isalnum(C) != 0 ||
           std::string_view("/._-+").find(static_cast<char>(C)) !=
               std::string_view::npos;
  });
  return Plain ? Path : "DATA";
}

std::string describeGoal(const Recipe &Chosen) {
  if (Chosen.Goal == Task::Links)
    return Chosen.Relation ? "Completes a knowledge graph"
                           : "Predicts missing links";
  const Use &Label = Chosen.Uses[Chosen.Label];
  const std::string Start = "Predicts " + Label.Values.path();
  if (Chosen.Goal == Task::Classes)
    return fmt::format("{}, as one of {} classes", Start,
                       Label.Declared.Categories);
  if (Chosen.Goal == Task::Flags)
    return fmt::format("{}, as {} separate yes-or-no labels", Start,
                       Label.Values.Field->Width);
  return Start + ", by regression";
}

std::string printOpening(const Recipe &Chosen, const DataPlace &Place) {
  std::string Text = fmt::format("# {}.\n", describeGoal(Chosen));
  if (!Chosen.Guess.empty())
    Text += fmt::format(
        "# {}.\n# `gnnc init --label TABLE.FIELD` sets the label.\n",
        Chosen.Guess);
  Text += "#\n";
  std::string Data = shellWord(Place.Path);
  if (Place.NeedsImport) {
    Text += fmt::format(
        "#   gnnc import {} -o data.store   # with the options that "
        "`gnnc init` had\n",
        Data);
    Data = "data.store";
  }
  return Text + fmt::format("#   gnnc run model.gnn --data {}\n\n", Data);
}

std::string printField(const Use &Field) {
  if (Field.Kind == Use::Role::Unused)
    return fmt::format("    # {} is not used: {}\n", Field.Declared.Name,
                       Field.Remark);
  std::string Text = "    " + data::describe(Field.Declared);
  if (Field.Declared.Fill && Field.Kind == Use::Role::Category)
    Text += fmt::format(" = {}", Field.Declared.Categories - 1);
  else if (Field.Declared.Fill)
    Text += fmt::format(" = {:.4g}", *Field.Declared.Fill);
  return Text + (Field.Remark.empty() ? "" : "   # " + Field.Remark) + "\n";
}

std::string printData(const data::Dataset &Data, const Recipe &Chosen) {
  std::string Text = "data {\n";
  for (const data::Table &Table : Data.Tables) {
    std::string Fields;
    for (const Use &Field : Chosen.Uses)
      if (Field.Values.Table == &Table)
        Fields += printField(Field);
    Text += fmt::format(
        "  {}{}{}   # {} rows{}\n", data::describe(shapeOf(Data, Table)),
        Chosen.Timeless.contains(&Table) ? " timeless" : "",
        Fields.empty() ? "" : " {", Table.Rows,
        Chosen.Giveaways.contains(&Table)
            ? "; not used: where they lead follows from the label"
            : "");
    Text += Fields.empty() ? "" : Fields + "  }\n";
  }
  return Text + "}\n\n";
}

std::string printSettings(const data::Dataset &Data, const Recipe &Chosen) {
  if (!Chosen.Time.empty())
    return fmt::format(
        "train {{\n  # `gnnc init --time none` writes a model that sees later "
        "rows too.\n  time = {}\n  lr = 0.005\n  batch_size = 256\n  fanout = "
        "[10, 5]\n  epochs = {}\n}}\n",
        Chosen.Time, Chosen.Goal == Task::Links ? 10 : 30);
  if (Chosen.Goal == Task::Links) {
    // A step hides its links, so it takes a small share of them.
    constexpr int64_t Steps = 12, Most = 1 << 16;
    return fmt::format(
        "train {{\n  lr = 0.01\n  batch_size = {}\n  epochs = 30\n  eval_every "
        "= 5\n}}\n",
        std::clamp<int64_t>(targetOf(Data, Chosen)->Rows / Steps, 1, Most));
  }
  const bool OnGraphs =
      Chosen.Uses[Chosen.Label].Values.Table->Kind == plan::TableKind::Graphs;
  return fmt::format(
      "train {{\n  optimizer = \"adam\"\n{}}}\n",
      OnGraphs ? "  lr = 0.001\n  batch_size = 32\n  epochs = 50\n"
               : "  lr = 0.005\n  weight_decay = 5e-4\n  epochs = 100\n");
}

} // namespace

std::string printModel(const data::Dataset &Data, const InitOptions &Options,
                       const DataPlace &Place) {
  const Recipe Chosen = chooseRecipe(Data, Options);
  const std::string Network = printNetwork(Data, Chosen);
  if (!Chosen.Guess.empty())
    note(Chosen.Guess + "; --label TABLE.FIELD sets the label");
  if (!Chosen.Time.empty())
    note("the time bound is " + Chosen.Time + "; --time sets another, or none");
  if (Place.NeedsImport)
    note("to train on this data, convert it with `gnnc import` first");
  return printOpening(Chosen, Place) + printData(Data, Chosen) + Network +
         "\n" + printSettings(Data, Chosen);
}

} // namespace gnnc::importer
