#include "frontend/syntax/Program.h"

#include "frontend/syntax/Limits.h"
#include "frontend/syntax/Parser.h"
#include "frontend/syntax/ReadBytes.h"

#include <algorithm>
#include <filesystem>
#include <utility>

namespace gnnc::frontend {
namespace {

namespace fs = std::filesystem;

template <typename T> using Table = std::map<std::string_view, const T *>;

template <typename T>
Table<T> index(const std::vector<T> &Items, std::string_view What,
               Diagnostics &Messages) {
  Table<T> ByName;
  for (const T &Item : Items)
    if (auto [Old, IsNew] = ByName.emplace(Item.Name.Text, &Item); !IsNew)
      reportDuplicate(Messages, What, Item.Name.Text, Item.Name.Where,
                      Old->second->Name.Where);
  return ByName;
}

template <typename T>
const T *find(const Unit &From, Table<T> Unit::*Member, const ast::Word &Name,
              Diagnostics &Messages) {
  for (const auto &Tier : From.Visible) {
    const T *Found = nullptr;
    for (const Unit *U : Tier) {
      const auto Entry = (U->*Member).find(Name.Text);
      if (Entry == (U->*Member).end())
        continue;
      if (Found)
        Messages.error(Name.Where, "two imports define " + quote(Name.Text))
            .note(Found->Name.Where, "one is here")
            .note(Entry->second->Name.Where, "the other is here");
      Found = Entry->second;
    }
    if (Found)
      return Found;
  }
  return nullptr;
}

/// For a name that has been found to mean a standard layer.
void warnIfImported(const Unit &From, const ast::Word &Name,
                    Diagnostics &Messages) {
  for (const Unit *Import : From.Imports)
    if (const auto Own = Import->Layers.find(Name.Text);
        Own != Import->Layers.end())
      Messages
          .warning(Name.Where, "this is the standard " + quote(Name.Text) +
                                   ", not the imported one")
          .note(Own->second->Name.Where,
                "this hides the standard layer only in its own file")
          .help("give the imported layer another name to use it here");
}

template <typename T>
std::vector<std::string> names(const Unit &From, Table<T> Unit::*Member) {
  std::vector<std::string> Names;
  for (const auto &Tier : From.Visible)
    for (const Unit *U : Tier)
      for (const auto &Entry : U->*Member)
        Names.emplace_back(Entry.first);
  return Names;
}

/// Lets a command line leave out a string's quotes and a list's brackets.
std::string completeValue(const ast::Expr &Old, const std::string &Text) {
  if (Old.Kind == ast::Expr::Form::List && !Text.starts_with('['))
    return "[" + Text + "]";
  if (std::holds_alternative<std::string>(Old.Value) &&
      Text.find_first_of("\"'") == std::string::npos)
    return '"' + Text + '"';
  return Text;
}

} // namespace

Unit &Program::parse(std::string_view Name, std::string_view Bytes) {
  const FileId File = Files.add(Name, Bytes);
  Unit &U = Units[File];
  U.Tree = parseFile(Files, File, Messages);
  if (!Messages.hasErrors()) {
    U.Layers = index(U.Tree.Layers, "layer", Messages);
    U.Consts = index(U.Tree.Consts, "const", Messages);
  }
  return U;
}

const Unit *Program::read(const std::string &Path, Span ImportedAt) {
  std::error_code Error;
  const fs::path Real = fs::canonical(Path, Error);
  const std::string Key = Error ? Path : Real.string();
  if (const auto Known = Read.find(Key); Known != Read.end()) {
    if (!Known->second) {
      Diagnostic &D =
          Messages.error(ImportedAt, "this import leads back to itself");
      for (const Span Import : Importing)
        if (Import != ImportedAt)
          D.note(Import, "reached through this import");
    }
    return Known->second;
  }
  std::string Bytes;
  const std::string Problem =
      Read.size() >= limits::Files
          ? "a program may have " + counted(limits::Files, "file")
          : readBytes(Path, limits::SourceBytes - BytesRead,
                      ImportedAt.isValid(), Bytes);
  if (!Problem.empty()) {
    Messages.error(ImportedAt, "cannot read " + quote(Path) + ": " + Problem);
    return nullptr;
  }
  BytesRead += Bytes.size();
  Read[Key] = nullptr;
  Unit &U = parse(Path, Bytes);
  for (const ast::Import &Import : U.Tree.Imports) {
    if (Messages.isFull())
      break;
    Importing.push_back(Import.Where);
    const fs::path Target = fs::path(Path).parent_path() / Import.Path;
    if (const Unit *Imported = read(Target.string(), Import.Where))
      U.Imports.push_back(Imported);
    Importing.pop_back();
  }
  return Read[Key] = &U;
}

std::vector<std::string> Program::paths() const {
  std::vector<std::string> Paths;
  for (const auto &Entry : Read)
    Paths.push_back(Entry.first);
  return Paths;
}

void Program::computeVisible(Unit &Of,
                             const std::vector<const Unit *> &Standard) {
  std::set<const Unit *> Seen = {&Of};
  for (std::vector<const Unit *> Tier = {&Of}; !Tier.empty();) {
    Of.Visible.push_back(std::exchange(Tier, {}));
    for (const Unit *U : Of.Visible.back())
      for (const Unit *Import : U->Imports)
        if (Seen.insert(Import).second)
          Tier.push_back(Import);
  }
  // Users' own libraries have layers with the names of papers, such as `EGNN`.
  std::vector<const Unit *> Basic, OfPapers;
  for (const Unit *U : Standard)
    (U->IsOfPapers ? OfPapers : Basic).push_back(U);
  Of.Visible.insert(Of.Visible.begin() + 1, Basic);
  Of.Visible.push_back(OfPapers);
}

void Program::load(const std::string &Path) {
  Root = read(Path, {});
  if (Messages.hasErrors())
    return;
  std::vector<const Unit *> Standard;
  for (const auto &[Name, Text] : standardFiles()) {
    Unit &U = parse(Name, Text);
    U.IsStandard = true;
    U.IsOfPapers = Name.starts_with("std/papers/");
    Standard.push_back(&U);
  }
  for (auto &Entry : Units)
    computeVisible(Entry.second, Standard);
}

void Program::define(const std::string &Name, const std::string &Text) {
  std::vector<std::string> Known;
  std::vector<ast::Const *> Matches;
  for (auto &[File, U] : Units) {
    for (ast::Const &C : U.Tree.Consts) {
      Known.push_back(C.Name.str());
      if (!U.IsStandard && C.Name.Text == Name)
        Matches.push_back(&C);
    }
  }
  if (Matches.empty())
    Messages.error({}, "`-D " + Name + "` names no const of the program")
        .offer(Name, Known, "its consts are");
  for (ast::Const *C : Matches) {
    const FileId File =
        Files.add("<-D " + Name + ">", completeValue(C->Value, Text));
    Units[File].Visible = unitAt(C->Name.Where).Visible;
    C->Value = parseValue(Files, File, Messages);
  }
}

std::vector<const Unit *> Program::userUnits() const {
  std::vector<const Unit *> Result;
  for (const auto &Tier : Root->Visible)
    std::ranges::copy_if(Tier, std::back_inserter(Result),
                         [](const Unit *U) { return !U->IsStandard; });
  return Result;
}

const ast::Layer *Program::findLayer(const ast::Word &Name) const {
  const Unit &From = unitAt(Name.Where);
  const ast::Layer *Found = find(From, &Unit::Layers, Name, Messages);
  if (Found && unitAt(Found->Name.Where).IsStandard)
    warnIfImported(From, Name, Messages);
  return Found;
}

const ast::Const *Program::findConst(const ast::Word &Name) const {
  return find(unitAt(Name.Where), &Unit::Consts, Name, Messages);
}

std::vector<std::string> Program::layerNames(Span From) const {
  return names(unitAt(From), &Unit::Layers);
}

std::vector<std::string> Program::constNames(Span From) const {
  return names(unitAt(From), &Unit::Consts);
}

} // namespace gnnc::frontend
