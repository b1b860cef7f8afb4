#include "importer/layouts/EndNames.h"

#include "runtime/data/formats/Values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace gnnc::importer {
namespace {

using WordSet = std::set<std::string_view>;
using WordPairs = std::set<std::pair<std::string_view, std::string_view>>;

const Words &wordsFor(std::string_view Role) {
  static const std::map<std::string_view, Words> All{
      {"src",
       {"src", "source", "from", "src_id", "source_id", "from_id", "node1",
        "node_1", "id1", "id_1", "head", "subject"}},
      {"dst",
       {"dst", "target", "to", "destination", "dest", "dst_id", "target_id",
        "to_id", "node2", "node_2", "id2", "id_2", "tail", "object"}},
      {"rel", {"rel", "relation", "predicate"}}};
  return All.at(Role);
}

std::optional<size_t> findWord(const Words &Headings, std::string_view Word) {
  for (size_t I = 0; I < Headings.size(); ++I)
    if (data::plainName(Headings[I]) == Word)
      return I;
  return std::nullopt;
}

/// Words that mark a source and its destination wherever they stand.
const WordPairs DirectedWords{{"from", "to"},
                              {"src", "dst"},
                              {"src", "dest"},
                              {"src", "tgt"},
                              {"source", "target"},
                              {"source", "dest"},
                              {"source", "destination"},
                              {"origin", "destination"},
                              {"origin", "dest"},
                              {"orig", "dest"},
                              {"sender", "receiver"},
                              {"sender", "recipient"},
                              {"caller", "callee"},
                              {"citing", "cited"},
                              {"follower", "followee"}};

/// Words that mark two of anything, and so ends only in the first two columns.
const WordPairs PairedWords{
    {"0", "1"},       {"1", "2"},          {"a", "b"},
    {"u", "v"},       {"i", "j"},          {"left", "right"},
    {"start", "end"}, {"first", "second"}, {"head", "tail"}};

/// Further words that tell two members of one set apart.
const WordSet RoleWords{"away",  "home",   "in",      "loser",   "object",
                        "one",   "other",  "out",     "payee",   "payer",
                        "ratee", "rater",  "subject", "trustee", "trustor",
                        "two",   "winner", "x",       "y"};

/// Words for another member of the set at the other end.
const WordSet RelativeWords{
    "boss",     "child",     "cited",     "cites",     "citing",  "contact",
    "followed", "followee",  "follower",  "following", "follows", "friend",
    "knows",    "manager",   "neighbor",  "neighbour", "parent",  "partner",
    "peer",     "reference", "supervisor"};

/// Words that say only that a column holds ids.
const WordSet KeyWords{"id", "ids", "idx", "index", "key", "name", "no"};

/// A heading's words in lower case. They also start at capitals and at digits,
/// and a last "id" is a word even in `userid`.
Words wordsOfHeading(std::string_view Heading) {
  const auto IsUpper = [](char C) { return C >= 'A' && C <= 'Z'; };
  std::string Spaced;
  for (size_t I = 0; I < Heading.size(); ++I) {
    const char Before = I == 0 ? ' ' : Heading[I - 1], C = Heading[I];
    if (data::isDigit(C) != data::isDigit(Before) ||
        (IsUpper(C) && !IsUpper(Before)))
      Spaced += ' ';
    Spaced += C;
  }
  Words All = splitLine(data::plainName(Spaced), "_");
  static const WordSet Whole{"acid", "bid",   "fluid", "grid",
                             "id",   "lipid", "paid",  "valid"};
  if (All.back().ends_with("id") && !Whole.contains(All.back())) {
    All.back().resize(All.back().size() - 2);
    All.emplace_back("id");
  }
  return All;
}

bool hasAnyWord(const Words &Own, const WordSet &Among) {
  return std::ranges::any_of(
      Own, [&](const std::string &Word) { return Among.contains(Word); });
}

bool formPair(const Words &First, const Words &Second, const WordPairs &Pairs) {
  return std::ranges::any_of(Pairs, [&](const auto &Pair) {
    return std::ranges::count(First, Pair.first) > 0 &&
           std::ranges::count(Second, Pair.second) > 0;
  });
}

bool isInPair(std::string_view Word, const WordPairs &Pairs) {
  return std::ranges::any_of(Pairs, [&](const auto &Pair) {
    return Pair.first == Word || Pair.second == Word;
  });
}

/// What is left of a heading without the words for its role: what it holds.
std::string stemOfHeading(Words Own) {
  std::erase_if(Own, [](const std::string &Word) {
    return Word.empty() || data::isDigit(Word[0]) || KeyWords.contains(Word) ||
           RoleWords.contains(Word) || RelativeWords.contains(Word) ||
           isInPair(Word, DirectedWords) || isInPair(Word, PairedWords);
  });
  return fmt::format("{}", fmt::join(Own, "_"));
}

bool endsInId(const Words &Own) { return Own.size() > 1 && Own.back() == "id"; }

bool isUserAndItem(const Words &First, const Words &Second) {
  static const WordSet Users{"customer", "user"};
  static const WordSet Items{"book", "item", "movie", "product", "song"};
  return Users.contains(stemOfHeading(First)) &&
         Items.contains(stemOfHeading(Second));
}

/// A column that could be an end.
struct EndCandidate {
  size_t Column;
  Words Own;
  bool Integers;
};

std::vector<EndCandidate> findEndCandidates(const Words &Headings,
                                            const Words &Row) {
  static const WordSet Counters{"", "id", "index", "edge_id"};
  std::vector<EndCandidate> Found;
  for (size_t I = 0; I < Headings.size(); ++I) {
    const bool Integers = I < Row.size() && data::parseInteger(Row[I]);
    const bool Counter = Counters.contains(data::plainName(Headings[I])) ||
                         data::isIndexHeading(Headings[I]);
    if (!(Counter && Headings.size() > 2) && !isValueHeading(Headings[I]) &&
        (Integers || I >= Row.size() || !isData(Row[I])))
      Found.push_back({I, wordsOfHeading(Headings[I]), Integers});
  }
  return Found;
}

using ColumnPair = std::optional<std::pair<size_t, size_t>>;

/// The only two candidates that words such as `from` and `to` mark.
ColumnPair findDirectedPair(std::vector<EndCandidate> Marked) {
  std::erase_if(Marked, [](const EndCandidate &Each) {
    return std::ranges::none_of(Each.Own, [](const std::string &Word) {
      return isInPair(Word, DirectedWords);
    });
  });
  for (size_t I = 0; Marked.size() == 2 && I < 2; ++I)
    if (formPair(Marked[I].Own, Marked[1 - I].Own, DirectedWords))
      return std::pair(Marked[I].Column, Marked[1 - I].Column);
  return std::nullopt;
}

/// The first two candidates, if their names go together and no later one has
/// the same claim.
ColumnPair findLeadingPair(std::span<const EndCandidate> All) {
  const Words &First = All[0].Own, &Second = All[1].Own;
  const auto AnyLater = [&](const auto &Test) {
    return std::ranges::any_of(All.subspan(2), Test, &EndCandidate::Own);
  };
  const std::string Stem = stemOfHeading(First);
  const bool Rival = AnyLater([&](const Words &Own) {
    return stemOfHeading(Own) == Stem && Own.size() == First.size();
  });
  if (!Rival && formPair(Second, First, DirectedWords))
    return std::pair(All[1].Column, All[0].Column);
  const bool Paired =
      formPair(First, Second, DirectedWords) ||
      (formPair(First, Second, PairedWords) && Stem == stemOfHeading(Second));
  if ((Paired && !Rival) || isUserAndItem(First, Second) ||
      (endsInId(First) && endsInId(Second) && !AnyLater(endsInId)))
    return std::pair(All[0].Column, All[1].Column);
  return std::nullopt;
}

/// Whether only the first two columns can be ends: each other holds values of
/// another sort.
bool startsWithEnds(std::span<const EndCandidate> All) {
  return All[1].Column == 1 &&
         std::ranges::none_of(All.subspan(2), [&](const EndCandidate &Each) {
           return Each.Integers == All[0].Integers ||
                  Each.Integers == All[1].Integers;
         });
}

} // namespace

std::optional<size_t> findRole(const Words &Headings, std::string_view Role) {
  for (const std::string &Word : wordsFor(Role))
    if (const auto Column = findWord(Headings, Word))
      return Column;
  return std::nullopt;
}

Words endWords() {
  Words All = wordsFor("src");
  All.insert(All.end(), wordsFor("dst").begin(), wordsFor("dst").end());
  return All;
}

bool isData(const std::string &Text) {
  return (data::parseNumber(Text) && !Text.empty()) ||
         data::parseInstant(Text) || Text.starts_with('{');
}

bool isSmilesHeading(const std::string &Heading) {
  const Words Own = wordsOfHeading(Heading);
  return std::ranges::count(Own, "smiles") > 0;
}

bool isValueHeading(const std::string &Heading) {
  static const WordSet Values{
      "amount", "class",  "count",  "date",   "distance",  "kind",
      "label",  "length", "rating", "rel",    "relation",  "score",
      "sign",   "split",  "t",      "time",   "timestamp", "ts",
      "type",   "value",  "w",      "weight", "y",         "year"};
  const std::string Plain = data::plainName(Heading);
  return Values.contains(Plain.substr(Plain.rfind('_') + 1));
}

std::optional<std::pair<size_t, size_t>> findEnds(const Words &Headings) {
  // Two words that go together win over a lone one, such as a label's `target`.
  // The first four pairs can be nothing but ends.
  constexpr size_t SurePairs = 4;
  static const std::vector<std::pair<std::string_view, std::string_view>> Pairs{
      {"src", "dst"},
      {"src_id", "dst_id"},
      {"source_id", "target_id"},
      {"from_id", "to_id"},
      {"from", "to"},
      {"head", "tail"},
      {"subject", "object"},
      {"node1", "node2"},
      {"node_1", "node_2"},
      {"id1", "id2"},
      {"id_1", "id_2"},
      {"src", "dest"},
      {"source", "destination"},
      {"source", "dest"},
      {"source", "target"}};
  std::vector<std::pair<size_t, size_t>> Found;
  for (size_t I = 0; I < Pairs.size(); ++I) {
    const auto From = findWord(Headings, Pairs[I].first),
               To = findWord(Headings, Pairs[I].second);
    if (From && To && I < SurePairs)
      return std::pair(*From, *To);
    if (From && To)
      Found.emplace_back(*From, *To);
  }
  if (Found.size() == 1)
    return Found.front();
  const auto From = findRole(Headings, "src"), To = findRole(Headings, "dst");
  const auto NamesAnEnd = [&](const std::string &Word) {
    return findWord(Headings, Word).has_value();
  };
  if (From && To && std::ranges::count_if(endWords(), NamesAnEnd) == 2)
    return std::pair(*From, *To);
  return std::nullopt;
}

bool areEndHeadings(const std::string &First, const std::string &Second) {
  const Words From = wordsOfHeading(First), To = wordsOfHeading(Second);
  const std::string Stem = stemOfHeading(From);
  // A bare `a` and `b` are more often names of nodes.
  return formPair(From, To, DirectedWords) || isUserAndItem(From, To) ||
         (endsInId(From) && endsInId(To)) ||
         (!Stem.empty() && Stem == stemOfHeading(To) &&
          formPair(From, To, PairedWords));
}

std::optional<std::pair<size_t, size_t>> chooseEnds(const Words &Headings,
                                                    const Words &Row) {
  if (const auto Ends = findEnds(Headings))
    return Ends;
  const std::vector<EndCandidate> All = findEndCandidates(Headings, Row);
  if (All.size() < 2)
    return std::nullopt;
  if (const auto Ends = findLeadingPair(All))
    return Ends;
  const ColumnPair Directed = findDirectedPair(All);
  if (!startsWithEnds(All))
    return Directed;
  return Directed ? ColumnPair() : ColumnPair({0, 1});
}

std::optional<std::pair<std::string, std::string>>
findEndSets(const std::string &From, const std::string &To) {
  std::array Own{wordsOfHeading(From), wordsOfHeading(To)};
  std::array Stems{stemOfHeading(Own[0]), stemOfHeading(Own[1])};
  if (Own[0].front() == "u" && Own[1].front() == "i" && Stems[0].empty() &&
      Stems[1].empty())
    return std::pair("user", "item");
  // Such as `author` and `coauthor`, or `p` and `q`.
  if (Stems[0] == Stems[1] || Stems[1] == "co" + Stems[0] ||
      Stems[1] == Stems[0] + "s" || (From.size() == 1 && To.size() == 1))
    return std::nullopt;
  for (size_t I = 0; I < Stems.size(); ++I) {
    if (!Stems[I].empty())
      continue;
    if (hasAnyWord(Own[I], RelativeWords) || Stems[1 - I] == "node")
      return std::nullopt;
    // Beside a `drug`, a `target` is a thing and no role.
    Stems[I] = Own[I].front().empty() ? "node" : Own[I].front();
  }
  if (Stems[0] == Stems[1])
    return std::nullopt;
  return std::pair(identifierFor(Stems[0]), identifierFor(Stems[1]));
}

} // namespace gnnc::importer
