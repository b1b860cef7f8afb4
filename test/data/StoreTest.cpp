#include "runtime/data/store/Store.h"
#include "importer/store/StoreWriter.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/data/tables/Loader.h"
#include "runtime/support/Error.h"
#include "test/data/Expect.h"

using namespace gnnc;
using namespace gnnc::test;

namespace {

class StoreTest : public testing::Test {
protected:
  void SetUp() override { import(); }

  void import(const data::StoreOptions &Options = {.Implied = {"tag"}}) const {
    data::writeStore(
        Data.path() / "store",
        data::readTables(data::openFolder(Data.path()), {Model}, {}), Options);
  }

  std::string open(const Tables &Declared,
                   const data::LoadOptions &Options = {}) const {
    return Data.load(Declared, Options, "store");
  }

  const Folder Data{{
      {"g.csv", "id,y,split\np,1,train\nq,,test\n"},
      {"n.csv", "id,graph,kind,size,v\n007,p,red,10,0.1 1e5\n7,p,blue,2,2 "
                "3\nNA,q,red,2,4 5\n"},
      {"n.x.mtx", "%%MatrixMarket matrix coordinate real general\n3 40 2\n1 40 "
                  "2.5\n3 1 -1\n"},
      {"e.csv", "src,dst,t\n7,007,2024-01-01\n007,007,2024-01-02\n"},
      {"has.csv", "src,dst\nNA,new\n"},
      {"none.csv", "src,dst\n"},
  }};
  const Tables Model{graphs("g", {label(floats("y"))}),
                     nodes("n",
                           {category("kind", 2), category("size", 11),
                            floats("v", 2), floats("x", 40)},
                           "g"),
                     nodes("tag"),
                     edges("e", "n", "n", {timeField("t")}),
                     edges("has", "n", "tag"),
                     edges("none", "n", "n")};
};

TEST_F(StoreTest, GivesWhatTheFolderGives) {
  for (const Tables &Declared : std::vector<Tables>{
           Model,
           {nodes("n", {floats("size")})},
           {nodes("n", {category("size", 2, true), category("kind", 5)})},
           {graphs("g", {filled(category("y", 3), 2)})},
           {graphs("g", {filled(floats("y"), 9)})},
           {edges("has", "n", "topic"), nodes("topic"), nodes("n"),
            edges("none", "topic", "n")}}) {
    EXPECT_FALSE(open(Declared).starts_with("error")) << open(Declared);
    EXPECT_EQ(open(Declared), Data.load(Declared));
  }
  const data::LoadOptions Predicting{
      .Labels = false, .KnownCategories = {{"n.kind", data::Spelling::Names}}};
  EXPECT_EQ(open(Model, Predicting), Data.load(Model, Predicting));
}

TEST_F(StoreTest, HasBothDirectionsAndSparseFields) {
  const data::Store Stored(Data.path() / "store");
  const data::Table &Edges = Stored.contents().table("e");
  EXPECT_TRUE(
      std::ranges::equal(Edges.Incoming->Offsets, std::array{0, 2, 2, 2}));
  EXPECT_TRUE(
      std::ranges::equal(Edges.Outgoing->Edges, std::array{1, 0}, {},
                         [](data::EdgeId Edge) { return rowOf(Edge); }));
  EXPECT_EQ(Stored.directory()[1].Fields[3].Parts.at("values").Bytes,
            2 * sizeof(float));
}

TEST_F(StoreTest, SaysHowItDiffersFromTheModel) {
  EXPECT_TRUE(
      has(open({nodes("n", {floats("v", 3)})}), "has 2 numbers, not 3"));
  EXPECT_TRUE(has(open({nodes("n", {category("size", 10)})}),
                  "table 'n', id '007': column 'size': '10' is out of range"));
  EXPECT_TRUE(has(open({graphs("g", {floats("y")})}), "id 'q': column 'y'"));
  EXPECT_TRUE(has(open({nodes("n", {floats("w")})}), "there is no column 'w'"));
  EXPECT_TRUE(has(open({nodes("n"), edges("has", "n", "n")}),
                  "the model declares `edges has: n -> n`, but the store has"));
}

TEST_F(StoreTest, KeepsFeaturesInSixteenBits) {
  import({.Types = {{"n.v", data::FloatType::BF16}}});
  const std::string Rounded = "n: id=007|7|NA v=0.100097656|99840|2|3|4|5";
  EXPECT_EQ(open({nodes("n", {floats("v", 2)})}), Rounded);
  // A failure leaves the old store as it was.
  EXPECT_THROW(import({.Types = {{"n.v", data::FloatType::F16}}}), Error);
  EXPECT_EQ(open({nodes("n", {floats("v", 2)})}), Rounded);
}

TEST_F(StoreTest, IsRefusedOnOpeningIfCutOrNewer) {
  std::string Bytes = Data.read("store");
  for (size_t Size = 8; Size < Bytes.size(); Size += 331) {
    Data.write("store", Bytes.substr(0, Size));
    EXPECT_TRUE(has(open({}), "cut short"));
  }
  Bytes[8] = 2;
  Data.write("store", Bytes);
  EXPECT_TRUE(has(open({}), "version 2, which is newer"));
}

TEST_F(StoreTest, RefusesADamagedBlockWhenItIsRead) {
  const std::string Sound = Data.read("store");
  const data::Directory Contents =
      data::Store(Data.path() / "store").directory();
  std::vector<data::Blocks> All;
  for (const data::StoredTable &Table : Contents) {
    All.push_back(Table.Parts);
    for (const data::StoredField &Field : Table.Fields)
      All.push_back(Field.Parts);
  }
  const auto Damage = [&](const data::Block &Part) {
    std::string Bytes = Sound;
    Bytes[Part.Offset + Part.Bytes - 1] ^= 1;
    Data.write("store", Bytes);
  };
  for (const data::Blocks &Parts : All) {
    for (const auto &[Role, Part] : Parts) {
      if (Part.Bytes == 0)
        continue;
      Damage(Part);
      EXPECT_THROW(data::Store(Data.path() / "store").verify(), Error) << Role;
    }
  }
  Damage(Contents[1].Fields[2].Parts.at("values"));
  EXPECT_EQ(open({nodes("n")}), "n: id=007|7|NA");
  EXPECT_TRUE(
      has(open(Model), "the block 'values' of 'n.v' fails its checksum"));
}

TEST_F(StoreTest, RefusesValuesOutOfRangeUnderARightChecksum) {
  data::Dataset Wrong = data::load(Data.path(), {Model});
  Array<data::NodeId> Graphs(3);
  Graphs[2] = data::NodeId{2};
  Wrong.Tables[1].Graphs = std::move(Graphs);
  data::writeStore(Data.path() / "store", Wrong);
  EXPECT_TRUE(
      has(open(Model),
          "the block 'graph' of 'n' holds a value that is out of range"));
}

} // namespace
