// RDF in N-Triples, through Serd. A triple with a literal is a cell of its
// subject's row, and any other is an edge.

#include "importer/files/Files.h"
#include "runtime/support/Error.h"

bool gnnc::importer::isNTriples(const fs::path &Path) {
  return holdsOnly(Path, {".nt", ".ntriples"});
}

#ifdef GNNC_WITH_SERD

#include "importer/files/HeldTable.h"
#include "runtime/data/Names.h"
#include "runtime/data/formats/TextInput.h"
#include "runtime/data/formats/Values.h"

#include <fmt/format.h>
#include <serd/serd.h>

#include <array>
#include <cstdio>

namespace gnnc::importer {
namespace {

struct Triple {
  std::string Subject, Predicate, Object, Language;
  bool IsLiteral = false;
};

/// Parses a line at a time, so that each triple has a place.
class TripleParser {
public:
  TripleParser()
      : Reader(serd_reader_new(SERD_NTRIPLES, this, nullptr, nullptr, nullptr,
                               onTriple, nullptr),
               serd_reader_free) {
    serd_reader_set_strict(Reader.get(), true);
    serd_reader_set_error_sink(Reader.get(), onError, this);
  }

  const std::vector<Triple> &parse(const data::LineReader &Lines) {
    Found.clear();
    Text.assign(Lines.text()) += '\n';
    const SerdStatus Status = serd_reader_read_string(
        Reader.get(), reinterpret_cast<const uint8_t *>(Text.c_str()));
    const std::string_view Line = data::trimmed(Lines.text());
    const bool Lost = Found.empty() && !Line.empty() && !Line.starts_with('#');
    if (Status > SERD_FAILURE || !Complaint.empty() || Lost ||
        Line.find('\0') != std::string_view::npos)
      throw Error(fmt::format(
          "{}: the line is not N-Triples, such as `<urn:a> <urn:b> <urn:c> .`"
          "{}{}",
          Lines.place(), Complaint.empty() ? "" : ": ",
          Complaint.empty() ? "" : quote(data::trimmed(Complaint))));
    return Found;
  }

private:
  static std::string textOf(const SerdNode *Node) {
    if (Node == nullptr || Node->buf == nullptr)
      return "";
    return (Node->type == SERD_BLANK ? "_:" : "") +
           std::string(reinterpret_cast<const char *>(Node->buf),
                       Node->n_bytes);
  }

  static SerdStatus onTriple(void *Self, SerdStatementFlags, const SerdNode *,
                             const SerdNode *Subject, const SerdNode *Predicate,
                             const SerdNode *Object, const SerdNode *,
                             const SerdNode *Language) {
    static_cast<TripleParser *>(Self)->Found.push_back(
        {textOf(Subject), textOf(Predicate), textOf(Object), textOf(Language),
         Object->type == SERD_LITERAL});
    return SERD_SUCCESS;
  }

  static SerdStatus onError(void *Self, const SerdError *Fault) {
    std::array<char, 128> Message{};
    (void)std::vsnprintf(Message.data(), Message.size(), Fault->fmt,
                         *Fault->args);
    std::string &First = static_cast<TripleParser *>(Self)->Complaint;
    if (First.empty())
      First = Message.data();
    return SERD_SUCCESS;
  }

  std::unique_ptr<SerdReader, void (*)(SerdReader *)> Reader;
  std::vector<Triple> Found;
  std::string Text, Complaint;
};

/// What follows the last '/', '#' or ':' of an IRI.
std::string_view localName(std::string_view Iri) {
  const std::string_view Name = Iri.substr(Iri.find_last_of("/#:") + 1);
  return Name.empty() ? Iri : Name;
}

class TripleTables {
public:
  explicit TripleTables(const fs::path &Path)
      : Entities(std::make_shared<HeldTable>(Path)),
        Facts(std::make_shared<HeldTable>(Path)) {
    Entities->column("id");
    for (const char *Heading : {"src", "rel", "dst"})
      Facts->column(Heading);
  }

  void read(const std::string &File, const std::string &Split) {
    TripleParser Parser;
    for (data::LineReader Lines(File); Lines.next();)
      for (const Triple &Each : Parser.parse(Lines))
        add(Each, File, Lines.number(), Split);
  }

  /// Each predicate has its local name, unless another has that too.
  std::vector<std::string> entityHeadings() const {
    std::vector<std::string> Headings = Entities->headings();
    std::map<std::string, int> Uses;
    const auto Short = [](const std::string &Whole) {
      const std::string_view Name = localName(Whole);
      return data::namesMatch(Name, "split") ? "data_split"
                                             : attributeHeading(Name);
    };
    for (const std::string &Whole : std::span(Headings).subspan(1))
      ++Uses[data::plainName(Short(Whole))];
    for (std::string &Whole : std::span(Headings).subspan(1))
      if (Uses[data::plainName(Short(Whole))] == 1)
        Whole = Short(Whole);
    return Headings;
  }

  std::shared_ptr<HeldTable> Entities, Facts;

private:
  size_t rowOf(const std::string &Id, const std::string &File, int64_t Line) {
    if (const int32_t Known = Index.find(Id); Known >= 0)
      return static_cast<size_t>(Known);
    const size_t Row = Entities->addRow(File, Line);
    Entities->set(Row, 0, Id);
    Ids.append(Id);
    Index.insert(static_cast<int32_t>(Row));
    return Row;
  }

  void add(const Triple &Each, const std::string &File, int64_t Line,
           const std::string &Split) {
    const size_t Subject = rowOf(Each.Subject, File, Line);
    if (Each.IsLiteral) {
      Entities->set(Subject,
                    Each.Language.empty()
                        ? Each.Predicate
                        : Each.Predicate + "@" + data::lowered(Each.Language),
                    Each.Object);
      return;
    }
    rowOf(Each.Object, File, Line);
    const size_t Row = Facts->addRow(File, Line);
    Facts->set(Row, 0, Each.Subject);
    Facts->set(Row, 1, Each.Predicate);
    Facts->set(Row, 2, Each.Object);
    if (!Split.empty())
      Facts->set(Row, "split", Split);
  }

  data::Names Ids;
  data::NameIndex Index{Ids, 0};
};

} // namespace

void readNTriples(const fs::path &Path, const LayoutOptions &Options,
                  Layout &Out) {
  noteIgnored(Path);
  const std::vector<fs::path> Files = listDataIn(Path);
  const std::vector<std::string> Splits = splitsOfFiles(Files, Options);
  TripleTables Tables(Path);
  for (size_t I = 0; I < Files.size(); ++I)
    Tables.read(Files[I], Splits[I]);
  if (Tables.Entities->rows() == 0)
    throw Error(Path.string() + ": it has no triples");
  Out.add(nodeSet("entity"),
          [Table = Tables.Entities, Headings = Tables.entityHeadings()] {
            data::Rows Opened = Table->open();
            Opened->Headings = Headings;
            return Opened;
          });
  Out.add(edgeSet("fact", "entity", "entity"),
          [Table = Tables.Facts] { return Table->open(); });
  Out.Named.emplace("fact", "rel");
}

} // namespace gnnc::importer

#else

void gnnc::importer::readNTriples(const fs::path &Path, const LayoutOptions &,
                                  Layout &) {
  throw Error(Path.string() +
              ": this gnnc was built without Serd, so it cannot read "
              "N-Triples; install libserd-dev and build it again");
}

#endif
