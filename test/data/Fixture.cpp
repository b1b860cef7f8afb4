#include "test/data/Fixture.h"

#include "runtime/abi/gnnc_abi.h"
#include "runtime/support/Error.h"
#include "runtime/support/MappedFile.h"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

namespace fs = std::filesystem;

namespace gnnc::test {

plan::Field floats(std::string Name, int64_t Width) {
  return {.Name = std::move(Name), .Shape = {Width}};
}

plan::Field category(std::string Name, int64_t Size, bool Names) {
  return {std::move(Name), plan::FieldKind::Category, {}, Size, Names};
}

plan::Field timeField(std::string Name) {
  return {std::move(Name), plan::FieldKind::Time};
}

plan::Field label(plan::Field Field) {
  Field.Label = true;
  return Field;
}

plan::Field filled(plan::Field Field, double Fill) {
  Field.Fill = Fill;
  return Field;
}

plan::Table graphs(std::string Name, Fields Own) {
  return {.Name = std::move(Name),
          .Kind = plan::TableKind::Graphs,
          .Fields = std::move(Own)};
}

plan::Table nodes(std::string Name, Fields Own, std::string Graphs) {
  return {.Name = std::move(Name),
          .Graphs = std::move(Graphs),
          .Fields = std::move(Own)};
}

plan::Table edges(std::string Name, std::string From, std::string To,
                  Fields Own) {
  return {std::move(Name), plan::TableKind::Edges, "",
          std::move(From), std::move(To),          std::move(Own)};
}

Folder::Folder(const Files &Contents) {
  std::string Name = fs::temp_directory_path() / "gnnc-test-XXXXXX";
  if (mkdtemp(Name.data()) == nullptr)
    throwSystemError("cannot make " + Name);
  Path = Name;
  for (const auto &[File, Bytes] : Contents)
    write(File, Bytes);
}

Folder::~Folder() {
  std::error_code Ignored;
  fs::remove_all(Path, Ignored);
}

fs::path Folder::write(const std::string &Name, std::string_view Bytes) const {
  std::ofstream(Path / Name, std::ios::binary) << Bytes;
  return Path / Name;
}

std::string Folder::read(const std::string &Name) const {
  return std::string(MappedFile(Path / Name).bytes());
}

std::string Folder::load(const Tables &Model, const data::LoadOptions &Options,
                         const std::string &Name) const {
  try {
    return dump(data::load(Path / Name, {Model}, Options));
  } catch (const Error &Failure) {
    std::string Message = Failure.what();
    const std::string Prefix = Path / "";
    for (size_t At = 0; (At = Message.find(Prefix)) != std::string::npos;)
      Message.erase(At, Prefix.size());
    return "error: " + Message;
  }
}

static void require(bool Holds, const char *Promise) {
  if (Holds)
    return;
  fmt::print(stderr, "broken promise: {}\n", Promise);
  std::abort();
}

template <typename Spell>
static std::string column(std::string_view Name, size_t Count, Spell SpellRow) {
  std::string Text = fmt::format(" {}=", Name);
  for (size_t I = 0; I < Count; ++I)
    Text += fmt::format("{}{}", I == 0 ? "" : "|", SpellRow(I));
  return Text;
}

static std::string dumpField(const data::Field &Field, size_t Rows) {
  if (Field.Kind == plan::FieldKind::Time) {
    require(Field.Times->size() == Rows, "a time for each row");
    return column(Field.Name, Rows,
                  [&](size_t I) { return (*Field.Times)[I]; });
  }
  if (Field.Kind == plan::FieldKind::Category) {
    require(Field.Categories->size() == Rows, "a category for each row");
    const std::vector<std::string> &Names = Field.CategoryNames;
    return column(Field.Name, Rows,
                  [&](size_t I) { return (*Field.Categories)[I]; }) +
           (Names.empty() ? "" : column("names", Names.size(), [&](size_t I) {
             return Names[I];
           }));
  }
  const Array<float> &Values = *Field.Floats;
  require(Values.size() == Rows * static_cast<size_t>(Field.Width),
          "a row for each row");
  require(Values.data() != nullptr &&
              reinterpret_cast<uintptr_t>(Values.data()) %
                      GNNC_BUFFER_ALIGNMENT ==
                  0,
          "aligned floats");
  (void)reinterpret_cast<const volatile char *>(
      Values.end())[GNNC_BUFFER_ALIGNMENT - 1];
  return column(Field.Name, Values.size(), [&](size_t I) { return Values[I]; });
}

static std::string dumpLinks(const char *Name, const Array<data::NodeId> &Links,
                             const data::Table &From, const data::Table &To) {
  require(std::ssize(Links) == From.Rows, "a link for each row");
  return column(Name, Links.size(), [&](size_t I) {
    require(rowOf(Links[I]) >= 0 && rowOf(Links[I]) < To.Rows,
            "links in range");
    return rowOf(Links[I]);
  });
}

static void checkAdjacency(const data::Adjacency &Grouped, int64_t Nodes,
                           int64_t Edges) {
  require(std::ssize(Grouped.Offsets) == Nodes + 1 && Grouped.Offsets[0] == 0 &&
              std::ranges::is_sorted(Grouped.Offsets) &&
              Grouped.Offsets.span().back() == Edges &&
              std::ssize(Grouped.Edges) == Edges,
          "offsets that cover the edges");
  for (const data::EdgeId Edge : Grouped.Edges)
    require(rowOf(Edge) >= 0 && rowOf(Edge) < Edges, "edges in range");
}

std::string dump(const data::Dataset &Data) {
  const auto At = [&](int Position) -> const data::Table & {
    return Data.Tables.at(static_cast<size_t>(Position));
  };
  std::string Text;
  for (const data::Table &Table : Data.Tables) {
    const auto Rows = static_cast<size_t>(Table.Rows);
    Text += (Text.empty() ? "" : "; ") + Table.Name + ":";
    require(Table.Ids->size() == Rows, "an id for each row");
    if (Table.Kind == plan::TableKind::Edges) {
      Text += dumpLinks("src", *Table.Sources, Table, At(Table.SourceTable));
      Text += dumpLinks("dst", *Table.Destinations, Table,
                        At(Table.DestinationTable));
      checkAdjacency(*Table.Outgoing, At(Table.SourceTable).Rows, Table.Rows);
      checkAdjacency(*Table.Incoming, At(Table.DestinationTable).Rows,
                     Table.Rows);
    } else {
      Text += column("id", Rows, [&](size_t I) { return (*Table.Ids)[I]; });
    }
    if (Table.GraphTable >= 0)
      Text += dumpLinks("graph", *Table.Graphs, Table, At(Table.GraphTable));
    for (const data::Field &Field : Table.Fields)
      Text += dumpField(Field, Rows);
    if (Table.Splits->empty())
      continue;
    require(Table.Splits->size() == Rows, "a split for each row");
    Text += column("split", Rows, [&](size_t I) {
      return std::array{"", "train", "val", "test"}.at(
          static_cast<size_t>((*Table.Splits)[I]));
    });
  }
  return Text;
}

void loadAsColumn(const std::string &Extension, std::string_view Bytes) {
  static const Folder Data(Folder::Files{{"n.csv", "id\na\nb\nc\n"}});
  Data.write("n.x" + Extension, Bytes);
  for (const plan::Field &Field :
       {label(floats("x")), floats("x", 3), floats("x", 6),
        label(category("x", 4)), label(timeField("x"))})
    Data.load({nodes("n", {Field})});
}

} // namespace gnnc::test
