#include "importer/init/Printer.h"

#include "importer/init/DataBlock.h"
#include "importer/init/Network.h"
#include "runtime/data/formats/Values.h"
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
    return Chosen.Relation != nullptr
               ? "Completes a knowledge graph"
               : "Predicts missing links of " + Chosen.Target->Name;
  const Use &Label = *Chosen.Label;
  const std::string Start = "Predicts " + Label.path();
  if (Chosen.Goal == Task::Classes)
    return fmt::format("{}, as one of {} classes", Start,
                       Label.Declared.Categories);
  if (Chosen.Goal == Task::Flags)
    return fmt::format("{}, as {} separate yes-or-no labels", Start,
                       Label.Values.Field->Width);
  return Start + ", by regression";
}

std::string printOpening(const Recipe &Chosen, const DataArguments &Arguments) {
  std::string Text = fmt::format("# {}.\n", describeGoal(Chosen));
  for (const std::string &Reason : Chosen.Reasons)
    Text += fmt::format("# {}.\n", Reason);
  Text += "#\n";
  std::string Data = shellWord(Arguments.Path);
  if (Arguments.NeedsImport) {
    Text +=
        fmt::format("#   gnnc import {} --model model.gnn -o data.store", Data);
    for (const std::string &Word : Arguments.Flags)
      Text += " " + shellWord(Word);
    Text += "\n";
    Data = "data.store";
  }
  return Text + fmt::format("#   gnnc run model.gnn --data {}\n\n", Data);
}

void noteChoices(const Recipe &Chosen, const TableSet &Read) {
  for (std::string Reason : Chosen.Reasons) {
    Reason.front() = data::toLower(Reason.front());
    note(Reason);
  }
  std::vector<std::string> Unused;
  for (const data::Table &Table : Chosen.Data.Tables)
    if (!Read.contains(&Table) && Table.Kind != plan::TableKind::Graphs)
      Unused.push_back(Table.Name);
  for (const Use &Field : Chosen.Uses)
    if (Field.Kind == Use::Role::Unused)
      Unused.push_back(Field.path());
  if (!Unused.empty())
    note("the model does not use " + data::listNames(Unused) +
         "; its `data` block says why");
}

} // namespace

std::string printModel(const data::Dataset &Data, const plan::Model &Block,
                       const InitOptions &Options,
                       const DataArguments &Arguments) {
  const std::unique_ptr<Recipe> Chosen = chooseRecipe(Data, Block, Options);
  ModelText Model(*Chosen);
  if (Chosen->Goal == Task::Links)
    writeLinkModel(Model);
  else
    writeHead(Model, writeNetwork(Model));
  noteChoices(*Chosen, Model.Read);
  if (Arguments.NeedsImport)
    note("to train on this data, convert it with `gnnc import` first");
  return printOpening(*Chosen, Arguments) +
         printDataBlock(*Chosen, Model.Read) + Model.finish();
}

} // namespace gnnc::importer
