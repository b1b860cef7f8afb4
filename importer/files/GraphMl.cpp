// GraphML: nodes and edges with their attributes, in one graph or several.

#include "importer/files/Files.h"
#include "importer/files/HeldTable.h"
#include "importer/files/Xml.h"
#include "importer/layouts/Adapters.h"
#include "runtime/data/formats/TextInput.h"
#include "runtime/data/formats/Values.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

/// Under the names of their elements, which are those of the sets too.
using GraphTables =
    std::map<std::string, std::shared_ptr<HeldTable>, std::less<>>;

/// For a table and a heading whose type is "string": whether all of its values
/// are whole numbers.
using DigitColumns = std::map<std::pair<std::string, std::string>, bool>;

class GraphMlReader {
public:
  /// With `Several`, other files hold more graphs.
  GraphMlReader(const fs::path &Path, bool Several, GraphTables &Tables,
                DigitColumns &Digits)
      : File(Path), Stem(Several ? stemOf(Path) : ""), Tables(Tables),
        Digits(Digits), Input(Path), Parser(Path, Input.hasNamedEncoding()) {}

  void run() {
    Parser.OnStart = [&](const XmlTag &Tag) { start(Tag); };
    Parser.OnEnd = [&](std::string_view Tag, const std::string &Text) {
      end(Tag, data::trimmed(Text));
    };
    for (std::string Piece; Input.read(Piece); Piece.clear())
      Parser.feed(Piece);
    Parser.feed({});
    if (Graphs == 0)
      throw Error(File + ": it has no <graph>");
  }

private:
  struct Key {
    std::string Heading, Domain;
    bool IsText = false;
  };

  /// An open graph, node or edge. An undirected edge has two rows.
  struct Item {
    std::string Table;
    std::vector<size_t> Rows;
    bool Directed = false;
  };

  [[noreturn]] void fail(const std::string &Cause) const {
    throw Error(Parser.place() + ": " + Cause);
  }

  std::string require(const XmlTag &Tag, std::string_view Attribute) const {
    std::string Value = Tag[Attribute];
    if (Value.empty())
      fail(fmt::format("this <{}> has no {}", Tag.Name, Attribute));
    return Value;
  }

  HeldTable &addRow(Item &To) {
    HeldTable &Table = *Tables.at(To.Table);
    To.Rows.push_back(Table.addRow(File, Parser.line()));
    Table.set(To.Rows.back(), 0, Graph);
    return Table;
  }

  void startGraph(const XmlTag &Tag) {
    Item Added{"graph", {}, Tag["edgedefault"] == "directed"};
    if (Open.empty()) {
      const std::string Own = Tag.find("id").value_or(std::to_string(Graphs));
      Graph = Stem.empty() ? Own : Stem + (Graphs == 0 ? "" : "/" + Own);
      ++Graphs;
      addRow(Added);
    } else {
      noteOnce(File + ": the nodes and edges of nested graphs are read as "
                      "those of the graph around them");
    }
    Open.push_back(std::move(Added));
  }

  void startMember(const XmlTag &Tag) {
    if (Open.empty() || Open.back().Table != "graph")
      fail(fmt::format("this <{}> is not in a <graph>", Tag.Name));
    Item Added{std::string(Tag.Name)};
    const auto Add = [&](std::initializer_list<std::string_view> Ids) {
      HeldTable &Table = addRow(Added);
      for (size_t Column = 1; const std::string_view Id : Ids)
        Table.set(Added.Rows.back(), Column++, Id);
    };
    if (Tag.Name == "node") {
      Add({require(Tag, "id")});
    } else {
      const std::string From = require(Tag, "source"),
                        To = require(Tag, "target");
      const auto Stated = Tag.find("directed");
      const bool Directed =
          Stated ? Stated == "true" || Stated == "1" : Open.back().Directed;
      Add({From, To});
      if (!Directed && From != To)
        Add({To, From});
    }
    Open.push_back(std::move(Added));
  }

  void start(const XmlTag &Tag) {
    if (!std::exchange(Started, true) && Tag.Name != "graphml")
      fail(fmt::format("it is not GraphML: it starts with <{}>", Tag.Name));
    if (ValueDepth > 0) {
      ++ValueDepth;
      Markup = true;
    } else if (Tag.Name == "key") {
      const std::string Id = require(Tag, "id");
      Current =
          &(Keys[Id] = {attributeHeading(Tag.find("attr.name").value_or(Id)),
                        Tag.find("for").value_or("all"),
                        Tag["attr.type"] == "string"});
      Typed |= Tag.find("attr.type") && !Current->IsText;
    } else if (Tag.Name == "data" || Tag.Name == "default") {
      startValue(Tag);
    } else if (Tag.Name == "graph") {
      startGraph(Tag);
    } else if (Tag.Name == "node" || Tag.Name == "edge") {
      startMember(Tag);
    } else if (Tag.Name == "port") {
      Open.push_back({"port"});
    } else if (Tag.Name == "hyperedge" || Tag.Name == "locator") {
      fail(Tag.Name == "locator"
               ? "a <locator> refers to another file; put its graph in this one"
               : "a <hyperedge> cannot be read; make it a node, with an edge "
                 "to each of its ends");
    }
  }

  void startValue(const XmlTag &Tag) {
    if (Tag.Name == "data") {
      const auto Found = Keys.find(require(Tag, "key"));
      if (Found == Keys.end())
        fail("no <key> above has the id " + quote(Tag["key"]));
      Current = &Found->second;
    }
    if (Current == nullptr)
      fail("this <default> is not in a <key>");
    ValueDepth = 1;
    Markup = false;
  }

  void setDefault(std::string_view Text) {
    for (const auto &[Name, Table] : Tables)
      if (Current->Domain == Name ||
          (Current->Domain == "all" && Name != "graph"))
        Table->setDefault(Table->column(Current->Heading), std::string(Text));
  }

  void setValue(std::string_view Text) {
    if (Markup || Open.empty() || Open.back().Rows.empty()) {
      noteOnce(fmt::format(
          "{}: the attribute {} is left out: {}", File, quote(Current->Heading),
          Markup ? "it holds XML, such as a drawing"
                 : "it is on a port, a nested graph or the whole file"));
      return;
    }
    const Item &Owner = Open.back();
    for (const size_t Row : Owner.Rows)
      Tables.at(Owner.Table)->set(Row, Current->Heading, Text);
    // Some tools call every attribute a string, which then says nothing.
    if (Current->IsText && Typed && !Text.empty())
      Digits.try_emplace({Owner.Table, Current->Heading}, true).first->second &=
          std::ranges::all_of(Text, data::isDigit);
  }

  void end(std::string_view Tag, std::string_view Text) {
    if (ValueDepth == 0) {
      if (Tag == "graph" || Tag == "node" || Tag == "edge" || Tag == "port")
        Open.pop_back();
    } else if (--ValueDepth == 0 && Tag == "data") {
      setValue(Text);
    } else if (ValueDepth == 0 && !Markup) {
      setDefault(Text);
    }
  }

  std::string File, Stem;
  GraphTables &Tables;
  DigitColumns &Digits;
  data::TextInput Input;
  XmlParser Parser;
  std::map<std::string, Key> Keys;
  const Key *Current = nullptr;
  std::vector<Item> Open;
  /// The id of the current graph, and how many this file has had.
  std::string Graph;
  size_t Graphs = 0;
  /// The open elements from a <data> or <default> on.
  size_t ValueDepth = 0;
  bool Started = false, Markup = false, Typed = false;
};

/// Opens a table whose first column is the graph, and whose next `Ids` columns
/// are nodes. Of `Several` graphs, each has its own nodes.
Rows openMembers(HeldTable &Table, size_t Ids, bool Several) {
  const size_t Dropped = Several && Ids == 1 ? 0 : 1;
  std::vector<std::string> Headings = Table.headings();
  Headings.erase(Headings.begin(),
                 Headings.begin() + static_cast<int>(Dropped));
  return mapRows(
      Table.open(), std::move(Headings),
      [=, Joined = std::array<std::string, 2>()](const RowSource &In,
                                                 std::span<Cell> Out) mutable {
        std::ranges::copy(std::span(In.Cells).subspan(Dropped), Out.begin());
        for (size_t I = 0; Several && I < Ids; ++I)
          Out[I + 1 - Dropped] =
              Cell::of(Joined.at(I) = fmt::format("{}/{}", In.Cells[0].text(),
                                                  In.Cells[I + 1].text()));
        return true;
      });
}

} // namespace

bool isGraphMl(const fs::path &Path) { return holdsOnly(Path, {".graphml"}); }

void readGraphMl(const fs::path &Path, const LayoutOptions &, Layout &Out) {
  GraphTables Tables;
  const auto Make = [&](const char *Name,
                        std::initializer_list<const char *> Headings) {
    const auto Table = Tables[Name] = std::make_shared<HeldTable>(Path);
    for (const char *Heading : Headings)
      Table->column(Heading);
    return Table;
  };
  const auto Graphs = Make("graph", {"id"}),
             Nodes = Make("node", {"graph", "id"}),
             Edges = Make("edge", {"graph", "src", "dst"});
  noteIgnored(Path);
  const std::vector<fs::path> Files = listDataIn(Path);
  DigitColumns Digits;
  for (const fs::path &File : Files)
    GraphMlReader(File, Files.size() > 1, Tables, Digits).run();
  for (const auto &[Column, OnlyDigits] : Digits)
    if (OnlyDigits)
      Out.Named.emplace(Column.first, data::plainName(Column.second));

  const bool Several = Graphs->rows() > 1;
  if (Several)
    Out.add(graphSet("graph"), [=] { return Graphs->open(); });
  else if (Graphs->headings().size() > 1)
    note(fmt::format(
        "{}: the attributes of its only graph are left out: {}", Path.string(),
        data::listNames(std::span(Graphs->headings()).subspan(1))));
  Out.add(nodeSet("node", Several ? "graph" : ""),
          [=] { return openMembers(*Nodes, 1, Several); });
  Out.add(edgeSet("edge", "node", "node"),
          [=] { return openMembers(*Edges, 2, Several); });
}

} // namespace gnnc::importer
