// Extended XYZ: a graph for each frame, and a node for each atom.

#include "importer/files/Files.h"
#include "importer/files/HeldTable.h"
#include "runtime/data/formats/TextInput.h"
#include "runtime/data/formats/Values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gnnc::importer {
namespace {

using XyzWords = std::vector<std::string_view>;

XyzWords splitWords(std::string_view Text, std::string_view Gaps = " \t") {
  XyzWords Words;
  for (size_t At = 0; (At = Text.find_first_not_of(Gaps, At)) < Text.size();) {
    Words.push_back(Text.substr(At, Text.find_first_of(Gaps, At) - At));
    At += Words.back().size();
  }
  return Words;
}

/// The words as a number or a list, with T and F as 1 and 0, if they all are.
std::optional<std::string> spellNumbers(XyzWords Words) {
  for (std::string_view &Word : Words) {
    Word = Word == "T" ? "1" : (Word == "F" ? "0" : Word);
    const auto Value = data::parseNumber(Word);
    if (!Value || Value->Decimal != data::Number::Mark::PointOrNone)
      return std::nullopt;
  }
  if (Words.size() < 2)
    return std::string(Words.empty() ? "" : Words.front());
  return fmt::format("[{}]", fmt::join(Words, " "));
}

/// Reads the `key=value` pairs of a frame's second line.
class KeyScanner {
public:
  explicit KeyScanner(const data::LineReader &Lines)
      : Lines(Lines), Rest(data::trimmed(Lines.text())) {}

  std::vector<std::pair<std::string, std::string>> run() {
    // In plain XYZ the line is free text.
    if (!Rest.empty() && Rest.find('=') == std::string_view::npos)
      return {{"comment", std::string(Rest)}};
    std::vector<std::pair<std::string, std::string>> Pairs;
    while (!Rest.empty()) {
      std::string Key = take(" \t=");
      const bool HasValue = Rest.starts_with('=');
      Rest = data::trimmed(Rest.substr(HasValue ? 1 : 0));
      Pairs.emplace_back(std::move(Key), HasValue ? take(" \t") : "T");
    }
    return Pairs;
  }

private:
  /// Takes text up to one of `Ends` that is outside quotes and brackets.
  std::string take(std::string_view Ends) {
    std::string Text;
    char Quote = 0;
    int Depth = 0;
    size_t I = 0;
    for (; I < Rest.size(); ++I) {
      const char C = Rest[I];
      if (Quote == 0 && Depth <= 0 && Ends.find(C) != std::string_view::npos)
        break;
      if (C == '\\' && I + 1 < Rest.size()) {
        Text += Rest[++I];
      } else if (C == Quote ||
                 (Quote == 0 && (C == '"' || (C == '\'' && I == 0)))) {
        Quote = Quote == 0 ? C : '\0';
      } else {
        Text += C;
        if (Quote == 0)
          Depth += (C == '[' || C == '{') - (C == ']' || C == '}');
      }
    }
    if (Quote != 0 || Depth > 0)
      throw Error(Lines.place() + ": a quote or a bracket is never closed");
    Rest = data::trimmed(Rest.substr(I));
    return Text;
  }

  const data::LineReader &Lines;
  std::string_view Rest;
};

class XyzReader {
public:
  XyzReader(const fs::path &Path, HeldTable &Frames, HeldTable &Atoms)
      : File(Path), Lines(Path), Frames(Frames), Atoms(Atoms) {}

  /// Each frame's id is `Prefix` and its number.
  void run(const std::string &Prefix, const std::string &Split) {
    int64_t Number = 0;
    while (Lines.next())
      if (!data::trimmed(Lines.text()).empty())
        readFrame(Prefix + std::to_string(Number++), Split);
    if (Number == 0)
      throw Error(File + ": it has no frames");
  }

private:
  struct Property {
    size_t Column, Width;
    bool IsText;
  };

  [[noreturn]] void fail(const std::string &Cause) const {
    throw Error(Lines.place() + ": " + Cause);
  }

  void readProperties(std::string_view Text) {
    const XyzWords Parts = splitWords(Text, ":");
    Properties.clear();
    Width = 0;
    for (size_t I = 0; I < std::max<size_t>(Parts.size(), 1); I += 3) {
      const int32_t Count =
          I + 2 < Parts.size() ? data::parseRowNumber(Parts[I + 2]) : -1;
      if (Count < 1 || Parts[I + 1].size() != 1 ||
          Parts[I + 1].find_first_of("SRIL") != 0)
        fail("Properties must be a list of NAME:TYPE:COUNT with the types S, "
             "R, I and L, such as species:S:1:pos:R:3");
      const std::string_view Name = Parts[I] == "species"  ? "element"
                                    : Parts[I] == "forces" ? "force"
                                                           : Parts[I];
      Properties.push_back({Atoms.column(attributeHeading(Name)),
                            static_cast<size_t>(Count), Parts[I + 1] == "S"});
      Width += Properties.back().Width;
    }
  }

  void readKeys(size_t Row, const std::string &Split) {
    std::map<std::string, std::string> Values;
    std::string Declared = "species:S:1:pos:R:3";
    for (const auto &[Key, Text] : KeyScanner(Lines).run()) {
      const bool IsLattice = data::equalsIgnoringCase(Key, "lattice");
      const XyzWords Words = splitWords(Text, " \t,[]{}");
      const auto Numbers = spellNumbers(Words);
      if (IsLattice && (!Numbers || Words.size() != 9))
        fail("Lattice must have nine numbers");
      if (data::equalsIgnoringCase(Key, "properties"))
        Declared = Text;
      else if (!Values
                    .emplace(IsLattice ? "cell" : attributeHeading(Key),
                             Numbers.value_or(Text))
                    .second)
        fail("the key " + quote(Key) + " appears twice");
    }
    if (Values.contains("cell"))
      Values.emplace("pbc", "[1 1 1]");
    if (!Split.empty())
      Values.emplace("split", Split);
    for (const auto &[Heading, Text] : Values)
      Frames.set(Row, Heading, Text);
    readProperties(Declared);
  }

  void readAtom(const std::string &Frame) {
    const XyzWords Words = splitWords(Lines.text());
    if (Words.size() != Width)
      fail(fmt::format("this atom has {} values, but the frame's Properties, "
                       "or else species:S:1:pos:R:3, give it {}",
                       Words.size(), Width));
    const size_t Row = Atoms.addRow(File, Lines.number());
    Atoms.set(Row, 0, Frame);
    auto First = Words.begin();
    for (const Property &Each : Properties) {
      const XyzWords Own(First, First + static_cast<int64_t>(Each.Width));
      First += std::ssize(Own);
      const auto Text =
          Each.IsText ? fmt::to_string(fmt::join(Own, "|")) : spellNumbers(Own);
      if (!Text)
        fail(fmt::format("{} must be numbers, but is {}",
                         quote(Atoms.headings()[Each.Column]),
                         quote(fmt::to_string(fmt::join(Own, " ")))));
      Atoms.set(Row, Each.Column, *Text);
    }
  }

  void readFrame(const std::string &Id, const std::string &Split) {
    const std::string_view First = data::trimmed(Lines.text());
    const int32_t Count = data::parseRowNumber(First);
    if (Count < 0)
      fail("a frame of XYZ starts with its number of atoms, but this line is " +
           quote(First));
    const int64_t Start = Lines.number();
    const auto Advance = [&] {
      if (!Lines.next())
        fail(fmt::format("the file ends inside the frame of {} atoms that "
                         "starts on line {}",
                         Count, Start));
    };
    Advance();
    const size_t Row = Frames.addRow(File, Lines.number());
    Frames.set(Row, 0, Id);
    readKeys(Row, Split);
    for (int32_t I = 0; I < Count; ++I) {
      Advance();
      readAtom(Id);
    }
  }

  std::string File;
  data::LineReader Lines;
  HeldTable &Frames, &Atoms;
  /// Those of the current frame, and how many values they take.
  std::vector<Property> Properties;
  size_t Width = 0;
};

} // namespace

bool isXyz(const fs::path &Path) {
  return holdsOnly(Path, {".xyz", ".extxyz"});
}

void readXyz(const fs::path &Path, const LayoutOptions &Options, Layout &Out) {
  const auto Frames = std::make_shared<HeldTable>(Path),
             Atoms = std::make_shared<HeldTable>(Path);
  Frames->column("id");
  Atoms->column("graph");
  noteIgnored(Path);
  const std::vector<fs::path> Files = listDataIn(Path);
  const std::vector<std::string> Splits = splitsOfFiles(Files, Options);
  for (size_t I = 0; I < Files.size(); ++I)
    XyzReader(Files[I], *Frames, *Atoms)
        .run(Files.size() == 1 ? "" : stemOf(Files[I]) + "/", Splits[I]);
  Out.add(graphSet("mol"), [=] { return Frames->open(); });
  Out.add(nodeSet("atom", "mol"), [=] { return Atoms->open(); });
}

} // namespace gnnc::importer
