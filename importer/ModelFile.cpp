#include "importer/ModelFile.h"

#include "runtime/abi/Plan.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/data/tables/Styles.h"
#include "runtime/data/tables/TableReader.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gnnc::importer {

/// Runs the compiler, with no shell. Returns its output if it succeeds.
static std::optional<std::string> askCompiler(std::vector<std::string> Words,
                                              int Input = STDIN_FILENO) {
  Words.insert(Words.begin(),
               fs::read_symlink("/proc/self/exe").parent_path() / "gnnc");
  std::vector<char *> Arguments;
  for (std::string &Word : Words)
    Arguments.push_back(Word.data());
  Arguments.push_back(nullptr);
  std::array<int, 2> Pipe{};
  if (pipe2(Pipe.data(), O_CLOEXEC) != 0)
    throwSystemError("cannot run " + Words.front());
  posix_spawn_file_actions_t Actions;
  posix_spawn_file_actions_init(&Actions);
  posix_spawn_file_actions_adddup2(&Actions, Pipe[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&Actions, Input, STDIN_FILENO);
  pid_t Child = 0;
  const int Failure = posix_spawn(&Child, Arguments[0], &Actions, nullptr,
                                  Arguments.data(), environ);
  posix_spawn_file_actions_destroy(&Actions);
  close(Pipe[1]);

  std::string Output;
  std::array<char, 4096> Buffer{};
  for (ssize_t Count = 0;
       (Count = read(Pipe[0], Buffer.data(), Buffer.size())) > 0;)
    Output.append(Buffer.data(), static_cast<size_t>(Count));
  close(Pipe[0]);
  errno = Failure;
  int Status = 0;
  if (Failure != 0 || waitpid(Child, &Status, 0) < 0)
    throwSystemError("cannot run " + Words.front());
  return Status == 0 ? std::optional(Output) : std::nullopt;
}

plan::Model readModel(const fs::path &Model,
                      const std::vector<std::string> &Defines) {
  std::vector<std::string> Words{
      "compile", Model.string().starts_with('-') ? "." / Model : Model,
      "--emit", "schema"};
  for (const std::string &Define : Defines)
    Words.insert(Words.end(), {"-D", Define});
  const auto Schema = askCompiler(std::move(Words));
  if (!Schema)
    throw Error("cannot take the data block from " + Model.string());
  return plan::fromJson(*Schema).Declared;
}

std::string formatModel(const std::string &Text) {
  const int Input = memfd_create("model.gnn", MFD_CLOEXEC);
  if (pwrite(Input, Text.data(), Text.size(), 0) != std::ssize(Text))
    throwSystemError("cannot format the model");
  const auto Formatted = askCompiler({"fmt", "-"}, Input);
  close(Input);
  if (!Formatted)
    throw Error("cannot format the model");
  return *Formatted;
}

void adoptNames(Draft &Given, const plan::Model &Model) {
  const auto Unmatched = [](std::vector<plan::Table> Sets,
                            const std::vector<plan::Table> &Others, auto Kind) {
    std::erase_if(Sets, [&](const plan::Table &Set) {
      return Set.Kind != Kind ||
             std::ranges::count(Others, Set.Name, &plan::Table::Name) > 0;
    });
    return Sets;
  };
  for (const auto Kind : {plan::TableKind::Graphs, plan::TableKind::Nodes,
                          plan::TableKind::Edges}) {
    const auto Own = Unmatched(Given.Model.Tables, Model.Tables, Kind);
    const auto Declared = Unmatched(Model.Tables, Given.Model.Tables, Kind);
    if (Own.size() != 1 || Declared.size() != 1 ||
        !Declared[0].Origin.File.empty() ||
        !Declared[0].Origin.ForeignKey.empty())
      continue;
    note(fmt::format("took the data's '{}' as the model's '{}'", Own[0].Name,
                     Declared[0].Name));
    Given.rename(Own[0].Name, Declared[0].Name);
  }
}

plan::Model schemaToImport(plan::Model Model, const data::DataSource &Source) {
  for (plan::Table &Set : Model.Tables) {
    std::vector<bool> Optional;
    for (plan::Field &Field : Set.Fields) {
      Optional.push_back(Field.Label || !Field.Used);
      Field.Label = Optional.back() || Field.Fill;
      Field.Fill.reset();
      Field.Used = true;
    }
    const data::TableSource *Table = data::findOrigin(Source, Model, Set);
    plan::Table Own = Set;
    Own.Origin.Header = data::ownerOf(Model, Set).Origin.Header;
    const data::Rows Input =
        Table == nullptr
            ? nullptr
            : data::followOrigin(*Table, Own).Open(data::requestFor(Set, {}));
    if (Input)
      Input->freezeHeadings();
    const auto Has = [&](const std::string &Name) {
      return Input && !findColumns(*Input, Name).empty();
    };
    const auto Forgo = [&](const std::string &Name) {
      note(fmt::format("the data has no '{}.{}', so a command that needs it "
                       "will refuse this store",
                       Set.Name, data::headingOf(Set.Origin, Name)));
      if (Set.Origin.Columns.contains(Name))
        Set.Origin.Columns[Name] = {};
    };
    std::vector<plan::Field> Kept;
    for (size_t I = 0; I < Set.Fields.size(); ++I) {
      const std::string &Name = Set.Fields[I].Name;
      if (!Optional[I] || Set.Origin.Inherited.contains(Name) || Has(Name))
        Kept.push_back(Set.Fields[I]);
      else
        Forgo(Name);
    }
    if ((data::headingOf(Set.Origin, "split") != "split" ||
         data::listsSplitValues(Set.Origin)) &&
        !Has("split")) {
      Forgo("split");
      Set.Origin.Columns["split"] = {};
    }
    Set.Fields = std::move(Kept);
  }
  return Model;
}

} // namespace gnnc::importer
