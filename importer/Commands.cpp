#include "importer/Commands.h"

#include "importer/Detection.h"
#include "importer/LayoutFlags.h"
#include "importer/ModelFile.h"
#include "importer/Report.h"
#include "importer/infer/Ends.h"
#include "importer/infer/Infer.h"
#include "importer/init/Goal.h"
#include "importer/init/Printer.h"
#include "importer/partition/Assignment.h"
#include "importer/partition/CutFolder.h"
#include "importer/partition/CutReport.h"
#include "importer/partition/PartMaker.h"
#include "importer/store/StoreWriter.h"
#include "runtime/data/Schema.h"
#include "runtime/data/formats/TextInput.h"
#include "runtime/data/load/Load.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/data/tables/Loader.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/data/tables/Unused.h"
#include "runtime/support/Error.h"
#include "runtime/support/MemoryBudget.h"

#include <fmt/format.h>

#include <fstream>
#include <regex>

#include <unistd.h>

namespace gnnc::importer {
namespace {

uint64_t budgetOf(const SourceOptions &Source) {
  if (Source.Memory != 0)
    return Source.Memory;
  auto Total =
      static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (uint64_t Container = 0;
      std::ifstream("/sys/fs/cgroup/memory.max") >> Container)
    Total = std::min(Total, Container);
  return std::max(Total / 2, LeastMemory);
}

MemoryBudget startBudget(const SourceOptions &Source, const fs::path &Scratch) {
  return {budgetOf(Source),
          {Source.Scratch.empty() ? Scratch : Source.Scratch, "--scratch"}};
}

/// getrusage would also count the process that this one was forked from.
uint64_t peakMemory() {
  std::ifstream Status("/proc/self/status");
  uint64_t Kibibytes = 0;
  for (std::string Word; Status >> Word;)
    if (Word == "VmHWM:")
      Status >> Kibibytes;
  return Kibibytes * 1024;
}

/// The user's data, read whole.
struct Loaded {
  Layout Files;
  /// The `data` block that was inferred, or the model's.
  plan::Model Schema;
  /// The sets that have no table.
  std::set<std::string> Implied;
  data::Dataset Data;
  DanglingCounts Dangling;
};

/// Labels keep their digits, and so do single numbers, which may be labels.
bool mayBeNarrowed(const plan::Field &Field, bool IsDeclared) {
  return IsDeclared ? !Field.Label && !Field.KeepsDigits
                    : !isLabelName(Field.Name) && Field.Shape[0] > 1;
}

/// A store also keeps all the digits of what a later model is likely to take a
/// constant from: labels, and where they are few, single numbers and the fields
/// of graphs.
void keepLikelyDigits(plan::Model &Schema, const plan::Model *Model,
                      data::FloatType Features) {
  constexpr int64_t FewOfGraphs = 256, FewSingles = 8;
  for (plan::Table &Set : Schema.Tables) {
    const bool AreGraphs = Set.Kind == plan::TableKind::Graphs;
    const auto IsLikely = [&](const plan::Field &Field) {
      return Field.Kind == plan::FieldKind::Float &&
             (AreGraphs || data::widthOf(Field) == 1);
    };
    int64_t Likely = 0;
    for (const plan::Field &Field : Set.Fields)
      Likely += IsLikely(Field) ? data::widthOf(Field) : 0;
    const bool AreFew = Likely <= (AreGraphs ? FewOfGraphs : FewSingles);
    for (plan::Field &Field : Set.Fields) {
      if (Field.Kind != plan::FieldKind::Float)
        continue;
      const plan::Field &Declared =
          Model ? *plan::findNamed(
                      plan::findNamed(Model->Tables, Set.Name)->Fields,
                      Field.Name)
                : Field;
      if (Features == data::FloatType::F32 ||
          !mayBeNarrowed(Declared, Model != nullptr))
        Field.KeepsDigits |= (AreFew && IsLikely(Field)) ||
                             (Model ? Declared.Label : isLabelName(Field.Name));
    }
  }
}

/// `Features` is how they will be stored, if they will be.
Loaded load(const SourceOptions &Source,
            const std::optional<plan::Model> &Model, ProgressLine &Meter,
            std::optional<data::FloatType> Features = std::nullopt) {
  data::setTextEncoding(Source.Encoding, Model ? Model->Encoding : "");
  LayoutOptions Reading = Source.Reading;
  // A model that names its files and their columns needs no layout's help.
  if (Model && Reading.Format.empty() && isFolder(Source.Path) &&
      std::ranges::any_of(Model->Tables, [&](const plan::Table &Set) {
        return !Set.Origin.File.empty() &&
               fs::exists(Source.Path / Set.Origin.File);
      }))
    Reading.Format = "tables";
  Loaded Result{openLayout(Source.Path, Reading)};
  Draft Given = makeDraft(Result.Files, Source.Changes);
  data::DataSource Tables = Result.Files.Source;
  if (Model) {
    if (Result.Files.Format != "tables")
      adoptNames(Given, *Model);
    Tables = data::followOrigins(Tables, Given.Model);
    Result.Schema = schemaToImport(*Model, Tables);
  } else {
    inferSchema(Result.Files, Given, Meter);
    Result.Schema = Given.Model;
    Result.Schema.Encoding = Source.Encoding.value_or("");
  }
  if (Features)
    keepLikelyDigits(Result.Schema, Model ? &*Model : nullptr, *Features);
  for (const plan::Table &Set : Result.Schema.Tables)
    if (data::findOrigin(Tables, Result.Schema, Set) == nullptr)
      Result.Implied.insert(Set.Name);
  const data::ReadHooks Hooks{
      [&](const std::string &Table, int64_t Rows) {
        Meter.show("reading", Table, Rows);
      },
      [&](const std::string &Table, int64_t Count, const std::string &First) {
        Meter.clear();
        const std::string Tally =
            fmt::format("{} of the edges of '{}' {} a dangling id", Count,
                        Table, Count == 1 ? "has" : "have");
        bool &Drops =
            std::ranges::find(Result.Schema.Tables, Table, &plan::Table::Name)
                ->Origin.DropsDangling;
        Drops |= Source.DropDangling;
        if (!Drops)
          throw Error(fmt::format(
              "{}; {}, and --drop-dangling leaves such edges out{}", First,
              Tally,
              Model ? ""
                    : "; if the ids are of another set, say so with --ends"));
        warn(fmt::format("{}, and will be left out; the first is {}", Tally,
                         First));
        Result.Dangling[Table] = Count;
      }};
  try {
    Result.Data = data::readTables(Tables, Result.Schema,
                                   {.FindDates = Model.has_value()}, Hooks);
  } catch (const Error &Failure) {
    if (Model || std::string_view(Failure.what()).find("the model declares") ==
                     std::string_view::npos)
      throw;
    throw Error(std::string(Failure.what()) +
                " (inferred from the other rows; --skip TABLE.COLUMN leaves a "
                "column out, and --names TABLE.COLUMN reads it as names)");
  }
  Meter.clear();
  if (!Model)
    checkInferredEnds(Given, Result.Data);
  return Result;
}

/// Throws an Error if standard output is one of them.
//
// Other tools' layouts find their files by name, at any depth, and any new
// table would be imported the next time.
CommandFiles checkedInputs(const fs::path &Source, const fs::path &Model = {}) {
  CommandFiles Files;
  data::listDataFiles(Source, {}, Files);
  Files.looksIn(Source, "the data folder", [=](const fs::path &Relative) {
    const std::string Suffix = extensionOf(Relative);
    return data::tableOf(Source / Relative) || Suffix == ".txt" ||
           Suffix == ".mtx" || Suffix == ".npy" || Suffix == ".yaml";
  });
  Files.reads(Model, "the model");
  Files.prints();
  return Files;
}

/// Where the store goes. Nothing but a store is ever replaced.
fs::path chooseOutput(const fs::path &Asked, CommandFiles Files) {
  fs::path Path = Asked;
  if (isFolder(Asked) && !data::listFolder(Asked).empty() &&
      !data::findStore(Asked))
    throw Error(Asked.string() +
                " is a folder with other files in it; give the "
                "store a name of its own");
  if (isFolder(Asked))
    Path /= data::StoreFileName;
  else if (!Asked.has_filename())
    Path = Asked.parent_path();
  std::error_code Failure;
  if (fs::exists(Path, Failure) && !data::findStore(Path) &&
      fs::file_size(Path, Failure) != 0)
    throw Error(Path.string() +
                " exists and is not a store; it was left alone");
  Files.writes(Path, "-o");
  const fs::path Folder = fs::absolute(Path).parent_path();
  fs::create_directories(Folder, Failure);
  if (access(Folder.c_str(), W_OK) != 0)
    throwSystemError("cannot write " + Path.string());
  return Path;
}

data::StoreOptions storeOptions(const Loaded &Input,
                                const std::optional<plan::Model> &Model,
                                data::FloatType Features) {
  data::StoreOptions Options{.Implied = Input.Implied};
  for (const plan::Table &Set : (Model ? *Model : Input.Schema).Tables)
    for (const plan::Field &Field : Set.Fields)
      if (mayBeNarrowed(Field, Model.has_value()))
        Options.Types[Set.Name + "." + Field.Name] = Features;
  return Options;
}

/// The file's name, with a pattern for a date in it, which the next export
/// changes.
std::string patternOf(const fs::path &File, const data::DataSource &Tables) {
  static const std::regex Stamp(
      R"(20\d\d([-_]?)[01]\d\1[0-3]\d([-_T]?\d{4,6})?)");
  const auto Undated = [](const fs::path &Path) {
    return std::regex_replace(Path.filename().string(), Stamp, "[0-9]*");
  };
  const auto Alike =
      std::ranges::count_if(Tables.Tables, [&](const auto &Table) {
        return Undated(Table.File) == Undated(File);
      });
  return Alike == 1 ? Undated(File) : File.filename().string();
}

/// Cutting keeps a few numbers for each node in memory, whatever the budget.
void checkCuttable(const data::Dataset &Whole, const SourceOptions &Source) {
  constexpr uint64_t BytesForANode = 40, Mebibyte = 1U << 20U;
  uint64_t Nodes = 0;
  for (const data::Table &Rows : Whole.Tables) {
    Nodes += Rows.Kind == plan::TableKind::Edges ? 0 : Rows.Rows;
    if (Rows.GraphTable >= 0 && Whole.Tables[Rows.GraphTable].GraphTable >= 0)
      throw Error(Source.Path.string() +
                  ": the store is damaged: a graph set lies in another");
  }
  if (Nodes * BytesForANode > budgetOf(Source))
    throw Error(fmt::format(
        "{} has {} nodes, which cannot be cut in {}; give --memory-limit {}MiB "
        "or more",
        Source.Path.string(), Nodes, formatBytes(budgetOf(Source)),
        (Nodes * BytesForANode / Mebibyte) + 1));
}

} // namespace

std::string runImport(const SourceOptions &Source,
                      const ImportOptions &Options) {
  if (data::findStore(Source.Path))
    throw Error(Source.Path.string() + " is already a store");
  const Positions Encodings(Options.Encodings);
  std::optional<plan::Model> Model, InFiles;
  if (!Options.Model.empty()) {
    Model = readModel(Options.Model, Options.Defines);
    InFiles = Encodings.leaveOutOf(*Model);
  }
  const fs::path Output =
      chooseOutput(Options.Output, checkedInputs(Source.Path, Options.Model));
  const MemoryBudget Budget =
      startBudget(Source, fs::absolute(Output).parent_path());
  ProgressLine Meter(Source.Quiet);

  Loaded Input = load(Source, InFiles, Meter, Options.Features);
  Encodings.addTo(Input.Data, Input.Schema, Model ? &*Model : nullptr,
                  budgetOf(Source), Meter);
  data::StoreOptions Storing = storeOptions(Input, Model, Options.Features);
  Storing.ProgressLine = [&](const std::string &Table) {
    Meter.show("writing", Table);
  };
  data::writeStore(Output, Input.Data, Storing);
  Input.Data = {};

  const data::Store Stored(Output);
  if (Options.Verify)
    Stored.verify();
  const std::string Report = describeStore(Stored, &Input.Dangling, Meter);
  if (!Source.Quiet)
    note(fmt::format(
        "imported {} ({}) to {}: {}, with at most {} of memory out of "
        "a budget of {}",
        Source.Path.string(), Input.Files.Format, Output.string(),
        formatBytes(fs::file_size(Output)), formatBytes(peakMemory()),
        formatBytes(budgetOf(Source))));
  return Report;
}

std::string runInspect(const SourceOptions &Source, bool Verify) {
  const auto Path = data::findStore(Source.Path);
  if (!Path && !Verify)
    throw UsageError("name the store to write with -o STORE");
  checkedInputs(Source.Path);
  const MemoryBudget Budget = startBudget(Source, ScratchFolder::usual().Path);
  ProgressLine Meter(Source.Quiet);
  const data::Store Stored(Path.value_or(Source.Path));
  if (!Verify)
    return listStore(Stored);
  Stored.verify();
  return describeStore(Stored, nullptr, Meter) + "every block is intact\n";
}

std::string runInit(const SourceOptions &Source, const InitOptions &Options) {
  checkedInputs(Source.Path);
  const MemoryBudget Budget = startBudget(Source, ScratchFolder::usual().Path);
  if (const auto Stored = data::findStore(Source.Path)) {
    if (Source.Changes != Edits())
      throw UsageError("a store's tables cannot be changed; give those options "
                       "to `gnnc import`");
    const data::Store Opened(*Stored);
    plan::Model Shapes;
    for (const data::StoredTable &Table : Opened.directory())
      Shapes.Tables.push_back(Table.Shape);
    return formatModel(
        printModel(Opened.contents(), Shapes, Options, {Source.Path}));
  }
  ProgressLine Meter(Source.Quiet);
  Loaded Input = load(Source, std::nullopt, Meter);
  const data::DataSource &Tables = Input.Files.Source;
  DataArguments Arguments{
      Source.Path, Input.Files.Format != "tables" || !isFolder(Source.Path),
      spellLayoutFlags(Source.Reading)};
  plan::Model Block = Input.Schema;
  for (size_t I = 0; I < Block.Tables.size(); ++I) {
    const plan::Table &Set = Input.Schema.Tables[I];
    plan::TableOrigin &Origin = Block.Tables[I].Origin;
    std::ranges::copy(data::findUnusedColumns(Tables, Input.Schema, Set),
                      std::back_inserter(Origin.Skipped));
    if (Origin.File.empty())
      continue;
    const fs::path &File = Tables.find(Origin.File)->File;
    Arguments.NeedsImport |= !File.empty() && data::needsImport(File);
    // A workbook holds several tables.
    if (std::ranges::count(Tables.Tables, File, &data::TableSource::File) ==
            1 &&
        Input.Files.Format == "tables")
      Origin.File = patternOf(File, Tables);
    else if (data::namesMatch(Origin.File, Set.Name))
      Origin.File.clear();
  }
  return formatModel(printModel(Input.Data, Block, Options, Arguments));
}

std::string runPartition(const SourceOptions &Source,
                         const PartitionOptions &Options) {
  const auto Path = data::findStore(Source.Path);
  if (!Path && isFolder(Source.Path))
    throw Error(Source.Path.string() +
                " is not a store; make one with `gnnc import`");
  CommandFiles Files;
  Files.reads(Path.value_or(Source.Path), "the store");
  Files.prints();
  Files.writes(Options.Output, "-o");
  const MemoryBudget Budget =
      startBudget(Source, realPath(Options.Output).parent_path());
  const data::Store Stored(Path.value_or(Source.Path));
  const data::Dataset &Whole = Stored.contents();
  if (Whole.Part)
    throw Error(Source.Path.string() +
                " is a part; cut the store that it came from");
  checkCuttable(Whole, Source);
  CutFolder Folder(Options.Output);
  ProgressLine Meter(Source.Quiet);

  const Assignment Chosen =
      Options.Columns.empty()
          ? assignByCutting(Whole, Options.Parts, Options.Seed,
                            budgetOf(Source), Meter)
          : assignByColumns(Whole, Options.Parts, Options.Columns);
  Meter.show("dealing out", "the edges");
  PartMaker Maker(Whole, Chosen);
  CutReport Report(Whole);
  uint64_t Bytes = 0;
  for (int Number = 0; Number < Options.Parts; ++Number) {
    Meter.show("writing", fmt::format("part {}", Number));
    const data::Dataset Part = Maker.make(Number);
    const fs::path File = data::partPath(Folder.draft(), Number);
    data::writeStore(File, Part, {.Like = &Stored.directory()});
    Report.add(Part);
    Bytes += fs::file_size(File);
  }
  Folder.commit();
  Meter.clear();
  if (Report.emptyParts() > 0)
    warn(fmt::format("{} of the {} parts {} nothing", Report.emptyParts(),
                     Options.Parts, Report.emptyParts() == 1 ? "owns" : "own"));
  if (!Source.Quiet)
    note(fmt::format(
        "cut {} into {}: {}, with at most {} of memory out of a budget of {}",
        Source.Path.string(), Options.Output.string(), formatBytes(Bytes),
        formatBytes(peakMemory()), formatBytes(budgetOf(Source))));
  return Report.text(Chosen.Method);
}

} // namespace gnnc::importer
