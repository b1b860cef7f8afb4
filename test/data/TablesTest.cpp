// The rules of a table folder.

#include "runtime/data/Grouping.h"
#include "runtime/support/MemoryBudget.h"
#include "test/data/Expect.h"

#include <numeric>

using namespace gnnc;
using namespace gnnc::test;

namespace {

const Tables Simple{nodes("n"), edges("e", "n", "n")};

std::string loadGraph(const std::string &Nodes, const std::string &Edges) {
  return Folder({{"n.csv", Nodes}, {"e.csv", Edges}}).load(Simple);
}

TEST(Ids, AreComparedAsText) {
  EXPECT_EQ(loadGraph("id\n0\n1\n007\n7\nNA\n", "src,dst\n7,007\nNA,1\n"),
            "n: id=0|1|007|7|NA; e: src=3|4 dst=2|1");
  EXPECT_TRUE(has(loadGraph("id\n0\n1\n", "src,dst\n0,1\n1,01\n"),
                  "e.csv:3: column 'dst': '01' is an unknown id"));
  EXPECT_TRUE(has(loadGraph("id\na\nb\n", "src,dst\na,b\n\nc,a\na,d\n"),
                  "e.csv:4: column 'src': 'c' is an unknown id"));
  EXPECT_TRUE(has(loadGraph("id\na\nb\na\n", "src,dst\n"),
                  "n.csv:4: column 'id': 'a' is a duplicate: it is already the "
                  "id at n.csv:2"));
  EXPECT_TRUE(has(loadGraph("id\na\n", "src,dst\na,\n"),
                  "e.csv:2: column 'dst': the cell is empty"));
}

TEST(Ids, ComeFromEdgesInOrderOfAppearance) {
  const Folder Data(
      {{"e.csv", "dst,src\nb,c\na,b\n"}, {"f.tsv", "src\tdst\nd e\ta\n"}});
  EXPECT_EQ(Data.load({nodes("n"), edges("e", "n", "n"), edges("f", "n", "n")}),
            "n: id=c|b|a|d e; e: src=0|1 dst=1|2; f: src=3 dst=2");
}

TEST(Ids, AreRowNumbersOnlyIfNoColumnCouldHoldThem) {
  EXPECT_TRUE(has(loadGraph("Node ID\n1\n0\n", "src,dst\n0,1\n"),
                  "column 1 ('Node ID') also has the ids that 'e' names"));
  EXPECT_TRUE(
      has(loadGraph(",x\n1,5\n2,5\n", "src,dst\n1,1\n"), "write `key = \"\"`"));
  EXPECT_EQ(loadGraph(",x\n1,5\n2,5\n", "src,dst\n0,1\n"),
            "n: id=0|1; e: src=0 dst=1");
  EXPECT_TRUE(has(
      messagesOf([] { EXPECT_EQ(loadNodes(",x\n5,1\n9,2\n"), "n: id=0|1"); }),
      "leaves out these columns of 'n': 'x';"));
}

TEST(Tables, DifferencesFromTheModelAreSpelledOut) {
  EXPECT_TRUE(has(loadNodes("id,x_0,x_1\na,1,2\n", {floats("x", 3)}),
                  "no column 'x_2', but the model declares `x: float[3]`; the "
                  "columns are 'id'"));
  EXPECT_TRUE(has(loadGraph("id\na\n", "from,to\na,a\n"),
                  "no column 'src', but the model declares `edges e: n -> n`"));
  EXPECT_TRUE(
      has(Folder().load(Simple), "there is no table 'e' (such as e.csv)"));
  EXPECT_TRUE(
      has(Folder({{"n.csv", "id\n"}, {"n.tsv", "id\n"}}).load({nodes("n")}),
          "n.csv and n.tsv could both be the data"));
  EXPECT_TRUE(has(loadNodes("", {}, "n.parquet"), "gnnc import"));
  const Folder Uneven(
      {{"n.csv", "id\na\n"},
       {"n.x.mtx", "%%MatrixMarket matrix coordinate real general\n3 1 0\n"}});
  EXPECT_TRUE(has(Uneven.load({nodes("n", {floats("x")})}),
                  "n.csv has 1 rows, but n.x.mtx has 3"));
  EXPECT_TRUE(
      has(loadNodes("x_0,x_1\n1,2\n", {floats("x")}), "declare `float[2]`"));
}

TEST(Floats, ComeAsColumnsOrLists) {
  for (const char *Text :
       {"x_1,X_0\n2,1.5\n", "x\n\"[1.5, 2]\"\n", "x\n1.5 2\n", "x\n\"1.5,2\"\n",
        "x\n[[1.5] [2.]]\n", "x;z\n1,5 2,0;0\n"})
    EXPECT_EQ(loadNodes(Text, {floats("x", 2)}), "n: id=0 x=1.5|2") << Text;
  EXPECT_TRUE(has(loadNodes("x\n\"1,,2\"\n", {floats("x", 2)}),
                  "is not a list of numbers"));
  EXPECT_TRUE(
      has(loadNodes("x\n1 2 3\n", {floats("x", 2)}), "has 3 numbers, not 2"));
}

TEST(Floats, MayBeEmptyOnlyWithAFillOrAsLabels) {
  const std::string Text = "id,x\na,-inf\nb,\nc,NaN\n";
  EXPECT_TRUE(has(loadNodes(Text, {floats("x")}),
                  "n.csv:3: column 'x': the cell is empty"));
  EXPECT_TRUE(
      has(loadNodes("x\nnan\n", {floats("x")}), "'nan' holds a missing value"));
  EXPECT_EQ(loadNodes(Text, {filled(floats("x"), 7)}),
            "n: id=a|b|c x=-inf|7|7");
  EXPECT_EQ(loadNodes(Text, {label(floats("x"))}),
            "n: id=a|b|c x=-inf|nan|nan");
  EXPECT_EQ(loadNodes("id,x\n", {floats("x")}), "n: id= x=");
}

TEST(Categories, AreNumbersOrNames) {
  const std::string Text = "id,y\na,10\nb,2\nc,\n";
  EXPECT_EQ(loadNodes(Text + "d,NA\n", {label(category("y", 11))}),
            "n: id=a|b|c|d y=10|2|-1|-1");
  EXPECT_EQ(loadNodes(Text, {filled(category("y", 3, true), 2)}),
            "n: id=a|b|c y=0|1|2 names=10|2");
  EXPECT_TRUE(has(loadNodes(Text + "d,1x\n", {label(category("y", 3))}),
                  "n.csv:5: column 'y': '1x' is not a number"));
  EXPECT_EQ(loadNodes(Text + "d,1x\n", {label(category("y", 3, true))}),
            "n: id=a|b|c|d y=0|2|-1|1 names=10|1x|2");
  EXPECT_EQ(loadNodes("y\nb\n7\na\n", {category("y", 3)}),
            "n: id=0|1|2 y=2|0|1 names=7|a|b");
  EXPECT_TRUE(has(loadNodes(Text, {label(category("y", 10))}),
                  "n.csv:2: column 'y': '10' is out of range"));
  for (const char *Value : {"-1", "1.5", "inf"})
    EXPECT_TRUE(has(loadNodes(std::string("y\n") + Value, {category("y", 3)}),
                    "out of range"));
  EXPECT_TRUE(has(loadNodes("y\na\nb\nc\n", {category("y", 2)}),
                  "n.csv:4: column 'y': 'c' is one name too many"));
}

TEST(Categories, MayOverflowIfWeightsKnowThem) {
  using data::Spelling;
  const auto Load = [](const char *Text, Spelling Known) {
    return Folder(Folder::Files{{"n.csv", Text}})
        .load({nodes("n", {category("y", 1)})},
              {.KnownCategories = {{"n.y", Known}}});
  };
  EXPECT_EQ(Load("y\n7\n10\n", Spelling::Names), "n: id=0|1 y=1|0 names=10|7");
  EXPECT_EQ(Load("y\n7\n-3\n", Spelling::Numbers), "n: id=0|1 y=7|-3");
  EXPECT_TRUE(has(Load("y\nz\n", Spelling::Numbers), "trained on numbers"));
  EXPECT_TRUE(has(Load("y\nz\na\n", Spelling::Either), "one name too many"));
}

TEST(Times, KeepEveryDigitAndDoNotMix) {
  EXPECT_EQ(loadNodes("t\n1700000060\n9007199254740993\n", {timeField("t")}),
            "n: id=0|1 t=1700000060|9007199254740993");
  EXPECT_TRUE(has(loadNodes("t\n5\n2024-01-01\n", {timeField("t")}),
                  "rows above hold integers"));
  EXPECT_TRUE(has(loadNodes("t\n01/02/2024\n", {timeField("t")}), "ISO 8601"));
  EXPECT_TRUE(
      has(loadNodes("s,t\n5,2024-01-01\n", {timeField("s"), timeField("t")}),
          "cannot be compared"));
}

TEST(Prediction, NeedsNoLabelsSplitsOrUnusedFields) {
  plan::Field Unused = floats("u");
  Unused.Used = false;
  const Folder Data(Folder::Files{{"n.csv", "id,split\na,later\n"}});
  const Tables Model{
      nodes("n", {label(floats("y", 2)), label(category("c", 2)), Unused})};
  EXPECT_EQ(Data.load(Model, {.Labels = false}), "n: id=a y=nan|nan c=-1");
  EXPECT_TRUE(has(Data.load(Model), "there is no column 'y'"));
  EXPECT_TRUE(has(Data.load({nodes("n")}),
                  "n.csv:2: column 'split': 'later' is not a split"));
}

TEST(Graphs, PassOnTheirSplitAndKeepTheirEdges) {
  const Tables Model{graphs("g"), nodes("n", {}, "g"), edges("e", "n", "n")};
  const Folder Data({{"g.csv", "id,split\np,test\nq,train\nr,\n"},
                     {"n.csv", "id,graph\na,q\nb,p\nc,q\n"},
                     {"e.csv", "src,dst\nb,b\na,c\n"}});
  EXPECT_EQ(Data.load(Model),
            "g: id=p|q|r split=test|train|; n: id=a|b|c graph=1|0|1 "
            "split=train|test|train; e: src=1|0 dst=1|2 split=test|train");
  Data.write("e.csv", "src,dst\na,c\na,b\n");
  EXPECT_TRUE(
      has(Data.load(Model),
          "e.csv:3: this edge joins 'a' in graph 'q' to 'b' in graph 'p'"));
}

TEST(Splits, AreMadeFromIdsWhateverTheirOrder) {
  std::string Forward, Backward, Links = "src,dst\n";
  for (int I = 0; I < 100; ++I) {
    const std::string Id = "n" + std::to_string(I);
    Forward += Id + "\n";
    Backward.insert(0, Id + "\n");
    Links += "n0," + Id + "\n" + Id + ",n0\n";
  }
  const auto Load = [&](const std::string &Ids) {
    return data::load(
        Folder({{"n.csv", "id\n" + Ids}, {"e.csv", Links}}).path(), {Simple},
        {.NeedSplit = {"n", "e"}});
  };
  const data::Dataset First = Load(Forward), Second = Load(Backward);
  const Array<data::Split> &Splits = *First.table("n").Splits;
  EXPECT_EQ(std::ranges::count(Splits, data::Split::Train), 80);
  EXPECT_EQ(std::ranges::count(Splits, data::Split::Test), 10);
  const Array<data::Split> &OfEdges = *First.table("e").Splits;
  for (size_t I = 0; I < 100; ++I) {
    EXPECT_EQ(Splits[I], (*Second.table("n").Splits)[99 - I]);
    EXPECT_EQ(OfEdges[2 * I], OfEdges[(2 * I) + 1]);
  }
}

/// Many windows of ids and of edges, and arrays in scratch files.
TEST(Budget, ChangesNothingButMemory) {
  std::string Nodes = "id\n", Edges = "src,dst\n";
  for (int I = 0; I < 9000; ++I)
    Nodes += "node-" + std::to_string(I) + "\n";
  for (int64_t I = 0; I < 60000; ++I)
    Edges += "node-" + std::to_string(I * 7919 % 9000) + ",other-" +
             std::to_string(I % 3 == 0 ? I * I % 8191 : 5) + "\n";
  const Folder Data(
      {{"n.csv", Nodes}, {"e.csv", Edges}, {"f.csv", Edges + "node-1,new\n"}});
  const Tables Model{nodes("n"), nodes("m"), edges("e", "n", "m"),
                     edges("f", "n", "m")};
  const std::string Unlimited = Data.load(Model);

  const MemoryBudget Budget(400'000, {Data.path()});
  EXPECT_TRUE(Data.load(Model) == Unlimited);
  const data::Dataset Loaded = data::load(Data.path(), {Model});
  const data::Table &Links = Loaded.table("e");
  std::vector<int32_t> Expected(60000), Actual;
  std::iota(Expected.begin(), Expected.end(), 0);
  std::ranges::sort(Expected, {}, [&](int32_t Edge) {
    return std::pair((*Links.Destinations)[static_cast<size_t>(Edge)], Edge);
  });
  for (const data::EdgeId Edge : Links.Incoming->Edges)
    Actual.push_back(rowOf(Edge));
  EXPECT_TRUE(Actual == Expected);

  Data.write("f.csv", Edges + "node-9000,new\n");
  EXPECT_TRUE(has(Data.load(Model),
                  "f.csv:60002: column 'src': 'node-9000' is an unknown id"));
  Data.write("n.csv", Nodes + "node-4000\n");
  EXPECT_TRUE(has(Data.load(Model), "already the id at n.csv:4002"));
}

TEST(Sizes, AnArrayGrowsPastFourGibibytes) {
  // Pages that are never touched cost nothing.
  constexpr size_t Row = 16'777'216, Width = 128;
  Array<float> Wide((Row + 1) * Width);
  Wide[Row * Width] = 1;
  Wide.reserve(Wide.size() + Width);
  EXPECT_EQ(Wide[0], 0);
  EXPECT_EQ(Wide[Row * Width], 1);
}

} // namespace
