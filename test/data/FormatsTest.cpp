// CSV as people save it, .npy, Matrix Market, and the writers.

#include "runtime/data/Writers.h"
#include "runtime/data/formats/Csv.h"
#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/Values.h"
#include "test/data/Expect.h"

#include <cmath>
#include <zlib.h>

using namespace gnnc;
using namespace gnnc::test;
using namespace std::string_literals;

namespace {

std::string utf16(std::u16string_view Text, bool Big) {
  std::string Bytes;
  for (const char16_t Unit : Text)
    for (const bool High : {Big, !Big})
      Bytes += static_cast<char>(High ? Unit / 256 : Unit % 256);
  return Bytes;
}

std::string gzip(const std::string &Text) {
  const Folder Scratch;
  gzFile File = gzopen((Scratch.path() / "z").c_str(), "wb");
  gzwrite(File, Text.data(), static_cast<unsigned>(Text.size()));
  gzclose(File);
  return Scratch.read("z");
}

const Fields Sample{floats("x"), category("y", 3), floats("on")};
const std::string Clean = "id,x,y,on,split\né,1.5,2,1,train\nb,-2,0,0,val\n";

TEST(Csv, SavedInAnyWayGivesTheSameTable) {
  const std::u16string Wide =
      u"\ufeffid,x,y,on,split\r\né,1.5,2,1,train\r\nb,-2,0,0,val";
  for (const std::string &Text : std::vector<std::string>{
           Clean, "\ufeff" + Clean, gzip(Clean), utf16(Wide, false),
           utf16(Wide, true), "id,x,y,on,split\ré,1.5,2,1,train\rb,-2,0,0,val",
           "id;x;y;on;split\r\né;1,5;2,0;1;train\r\nb;-2;0;0;val\r\n",
           "sep=;\nid;x;y;on;split\né;1.5;2;1;train\nb;-2;0;0;val\n",
           "id\tx\ty\ton\tsplit\né\t1,5\t2\t1\ttrain\nb\t-2\t0\t0\tval\n",
           "id,x,y,on,split\né,\"1,5\",2,1,train\nb,-2,0,0,val\n",
           "\"id\",\"x\",\"y\",\"on\",\"split\"\n\"é\",\"1.5\",2,1,"
           "\"train\"\nb,-2,0,0,val\n",
           " id , x ,y,on, split\n é\u00a0, 1.5 , \"2\" ,1,train "
           "\nb,\u22122,0,0, val\n",
           "ID,X,Y,On,Split\né,+1.5,2.0,TRUE,Train\nb,-2e0,0.0,False,"
           "VALIDATION\n",
           "Our nodes, in full\nExported:,today\n\n" + Clean,
           "Title,,,,\n,,,,\nid,x,y,on,split\n\né,1.5,2,1,train\n,,,,\nb,-2,0,"
           "0,valid\n,,,,\n",
           ",id,x,y,on,split\n0,é,1.5,2,1,train\n1,b,-2,0,0,val\n",
           "\"\",id,x,y,on,split\n\"1\",é,1.5,2,1,train\n\"2\",b,-2,0,0,val\n",
           "id x y on split\n\"1\" \"é\" 1.5 2 1 train\n\"2\" \"b\" -2 0 0 "
           "val\n",
           "split,on,notes,y,x,id,\ntrain,1,\"a\nb\",2,1.5,é,\nval,0,,0,-2,b,"
           "\n"})
    EXPECT_EQ(loadNodes(Text, Sample),
              "n: id=é|b x=1.5|-2 y=2|0 on=1|0 split=train|val")
        << Text;
}

TEST(Csv, WhatIsAmbiguousOrBrokenIsNamed) {
  for (const auto &[Text, Message] : Folder::Files{
           {"id,x\na,\"1,234\"\n",
            "n.csv:2: column 'x': '1,234' has a comma that could mark"},
           {"id;x\na;1.234\nb;2,5\n",
            "n.csv:3: column 'x': '2,5' has a comma, but '1.234'"},
           {"id;x\na;1.234,5\n", "thousands separators"},
           {"id,x\na,1,5\nb,2,5\n",
            "n.csv:2: this row has 3 cells, but the header has 2"},
           {"id,x\na,1\nb\n", "n.csv:3: this row has 1 cell,"},
           {"id,x\n\"a\nb\",1\nc,(5)\n",
            "n.csv:4: column 'x': '(5)' is not a number"},
           {"id,x\na,1e39\n", "'1e39' is too large"},
           {"id,x\na,1e999\n", "'1e999' is too large"},
           {"id,x\na,1\n\"b,2\n",
            "n.csv:3: the quote that opens column 1 is never closed"},
           {"id,x\na,1\n\"b\"c,2\n",
            "n.csv:3: column 1 goes on after its closing quote"},
           {"id,x,x\na,1,2\n", "columns 2 ('x') and 3 ('x') could both be 'x'"},
           {"id,x\na,1\nid,x\n", "n.csv:3: the header appears again"},
           {"", "the file is empty"},
           {"PK\x03\x04", "spreadsheet workbook"},
           {gzip(Clean).substr(0, 30), "the gzip data is cut short"},
           {"\xff\xfei\0"
            "d"s,
            "n.csv:1: the text is not UTF-16LE"},
           {utf16(u"id,x\na,1\n", false), "n.csv:1: the text is not UTF-8"},
           {"id,x\na,1\n\xe9,2\n", "n.csv:3: the text is not UTF-8; name its "
                                   "encoding with --encoding"},
           {"id\tx\n1\t2\t3\n2\t4\t5\n",
            "n.csv:1: the header is one name short"}})
    EXPECT_TRUE(has(loadNodes(Text, {floats("x")}), Message));
  EXPECT_TRUE(has(loadNodes("5\n6\n"), "a table needs a header"));
}

TEST(Csv, RecordsMayStraddleTheReadBuffer) {
  // The pattern's length is odd, so each of its bytes falls on some boundary.
  const std::string Pattern = "\"a\"\"\r\n\",1.5\r\n";
  ASSERT_EQ(Pattern.size(), 13U);
  std::string Text = "y,x\r\n";
  for (int I = 0; I < 70000; ++I)
    Text += Pattern;
  EXPECT_TRUE(has(loadNodes(Text + "z,oops", {category("y", 2), floats("x")}),
                  "n.csv:140002: column 'x': 'oops'"));
  EXPECT_TRUE(
      loadNodes(Text, {category("y", 1)}).ends_with("|0 names=a\"\r\n"));
}

TEST(Csv, AnEmptyRowCountsOnlyWhereThatIsSure) {
  const Fields Own{label(category("y", 2))};
  EXPECT_TRUE(has(loadNodes("y\n1\n\n0\n", Own), "n.csv:3: this row is empty"));
  EXPECT_TRUE(has(loadNodes("y,z\n1,1\n\n,\n0,0\n", Own),
                  "n.csv:4: this row is empty"));
  EXPECT_EQ(loadNodes("y\n1\nNA\n0\n\n\n", Own), "n: id=0|1|2 y=1|-1|0");
  EXPECT_EQ(loadNodes("y\n1\n\"\"\n", Own), "n: id=0|1 y=1|-1");
  const Folder Data(
      {{"n.csv", "y\n\n1\n\n\n"},
       {"n.x.mtx",
        "%%MatrixMarket matrix array real general\n3 1\n4\n5\n6\n"}});
  EXPECT_EQ(Data.load({nodes("n", {Own[0], floats("x")})}),
            "n: id=0|1|2 y=-1|1|-1 x=4|5|6");
}

TEST(Csv, LimitsAreEnforced) {
  EXPECT_TRUE(
      has(loadNodes("id\n" + std::string(data::MaxLineBytes + 70000, 'a')),
          "n.csv:2: the line is longer than 16.00 MiB"));
  EXPECT_TRUE(has(loadNodes(std::string(data::MaxColumns, ',')),
                  "over 262144 columns"));
  std::string Bomb = gzip("id\na\n");
  const std::string Member = gzip(std::string(1 << 20, ' ') + "\n");
  for (int I = 0; I < 300; ++I)
    Bomb += Member;
  EXPECT_TRUE(has(loadNodes(Bomb), "over 500 times its size"));
}

TEST(Values, TimesFollowIso8601) {
  for (const char *Text :
       {"2023-11-14T22:13:20Z", "2023-11-14 22:13:20", "20231114T221320",
        "2023-11-15T03:43:20.000+05:30", "2023-11-14T14:13:20-0800"})
    EXPECT_EQ(data::parseInstant(Text), 1'700'000'000'000'000) << Text;
  EXPECT_EQ(data::parseInstant("1969-12-31T23:59:59.25"), -750'000);
  for (const char *Text :
       {"2023-02-29", "01/02/2024", "2024-01-01T25:00", "2024-01-01x", ""})
    EXPECT_FALSE(data::parseInstant(Text)) << Text;
}

TEST(Values, EveryFormOfIso8601IsRead) {
  constexpr int64_t Hour = 3'600'000'000;
  for (const char *Text :
       {"1970-01-02", "1970/01/02 00:00", "1970-01-01T24:00:00", "19700102T00",
        " 1970-01-02t0100+01 ", "1970-01-02 00:00:00,0000009 UTC",
        "1970-01-01T23:59:60z", "1970-01-02 00:53:28 +00:53:28"})
    EXPECT_EQ(data::parseInstant(Text), 24 * Hour) << Text;
  for (const char *Text :
       {"19700102", "1970-1-2", "70-01-02T00", "1970-01-02T9:05", "1970-01-45",
        "1970-01-02T", "1970-01-02 00:00 EST", "1970-01-02T00:60"})
    EXPECT_FALSE(data::parseInstant(Text)) << Text;
}

TEST(Values, TimesFollowAFormat) {
  using Case = std::pair<const char *, const char *>;
  for (const auto &[Text, Format] :
       {Case{"11/14/2023 10:13:20.25 PM", "%m/%d/%Y %I:%M:%S %p"},
        {"14 Nov 2023 23:13:20,250 +0100", "%d %b %Y %T %z"},
        {"14.11.23 22:13:20.250000 UTC", "%d.%m.%y %H:%M:%S.%f %Z"},
        {"2023111422132025", "%Y%m%d%H%M%S%f"},
        {"1700000000.25", "%s"}})
    EXPECT_EQ(data::parseInstant(Text, Format), 1'700'000'000'250'000) << Text;
  EXPECT_EQ(data::parseInstant("1970", "%Y"), 0);
  for (const auto &[Text, Format] : {Case{"31/02/2024", "%d/%m/%Y"},
                                     {"01/02/24", "%d/%m/%Y"},
                                     {"01/02/2024 9", "%d/%m/%Y"},
                                     {"2024 EST", "%Y %Z"},
                                     {"1700000000000", "%s"}})
    EXPECT_FALSE(data::parseInstant(Text, Format)) << Text;
}

TEST(Csv, GivenHeadingsFindTheSeparator) {
  const std::vector<std::string> Header{"id", "title"};
  const auto Read = [&](const std::string &Text) {
    const Folder Data;
    Data.write("t.dat", Text);
    const data::Rows Table =
        data::openCsv(Data.path() / "t.dat", {}, Header, true, Header);
    std::string Cells;
    while (Table->next())
      for (const data::Cell &Value : Table->Cells)
        Cells += std::string(Value.text()) + "/";
    return Cells;
  };
  EXPECT_EQ(Read("1::\"A\": B, C\n2::D\n"), "1/\"A\": B, C/2/D/");
  EXPECT_EQ(Read("# Titles\n1\tA B\n\n#2\tC"), "1/A B/#2/C/");
  EXPECT_EQ(Read(""), "");
  EXPECT_THROW(Read("ID,Title\n1,A\n"), Error);
  EXPECT_THROW(Read("1,A,B\n"), Error);
}

template <typename T>
std::string npy(const std::string &Type, const std::string &Shape,
                const std::vector<T> &Values, bool Fortran = false,
                size_t Size = 128) {
  std::string Header = "{'descr': '" + Type +
                       "', 'fortran_order': " + (Fortran ? "True" : "False") +
                       ", 'shape': " + Shape + ", }";
  Header.resize(Size - 10, ' ');
  return "\x93NUMPY\x01\x00"s + static_cast<char>(Header.size() % 256) +
         static_cast<char>(Header.size() / 256) + Header +
         std::string(reinterpret_cast<const char *>(Values.data()),
                     Values.size() * sizeof(T));
}

TEST(Npy, EveryLayoutGivesTheSameRows) {
  const std::vector<float> Plain{1, 2, 3, 4, 5, 6, 7, 8};
  for (const std::string &Bytes :
       {npy("<f4", "(2, 4)", Plain),
        npy("<f4", "(2, 2, 2)", Plain, false, 4096),
        npy<double>("<f8", "(2, 4)", {1, 5, 2, 6, 3, 7, 4, 8}, true),
        npy<int8_t>("|i1", "(2, 2, 2)", {1, 5, 3, 7, 2, 6, 4, 8}, true),
        npy<uint16_t>(">i2", "(2, 4)",
                      {256, 512, 768, 1024, 1280, 1536, 1792, 2048}),
        npy<uint16_t>(
            "<f2", "(2, 4)",
            {0x3c00, 0x4000, 0x4200, 0x4400, 0x4500, 0x4600, 0x4700, 0x4800})})
    EXPECT_EQ(loadNodes(Bytes, {floats("x", 4)}, "n.x.npy"),
              "n: id=0|1 x=1|2|3|4|5|6|7|8");
}

TEST(Npy, HoldsIdsNamesAndTimes) {
  const Folder Data(
      {{"n.id.npy",
        npy<uint64_t>("<u8", "(2,)", {9007199254740993, UINT64_MAX})},
       {"n.split.npy",
        npy<char32_t>("<U4", "(2,)", {'v', 'a', 'l', 0, 0, 0, 0, 0})},
       {"n.t.npy", npy<int64_t>("<M8[s]", "(2,)", {60, -1})},
       {"n.unused.npy", "not an array"}});
  EXPECT_EQ(Data.load({nodes("n", {timeField("t")})}),
            "n: id=9007199254740993|18446744073709551615 t=60000000|-1000000 "
            "split=val|");
}

TEST(Npy, FaultsAreRefused) {
  for (const auto &[Bytes, Message] : Folder::Files{
           {npy<int64_t>("|O", "(1,)", {0}), "array of Python objects"},
           {npy<double>("<c8", "(1,)", {0}), "of type '<c8'"},
           {npy<float>("<f4", "(3, 2)", {1, 2}), "cut short"},
           {npy<float>("<f4", "(2147483647, 2147483647, 4)", {}), "cut short"},
           {npy<float>("<f4", "(1, 3)", {1, 2, 3}),
            "has 3 numbers, not 2; the model declares"},
           {npy<float>("<f4", "(2, 2)", {1, 2, 3, NAN}),
            "n.x.npy: row 1: column 'x'"},
           {"x", "not a .npy file"}})
    EXPECT_TRUE(has(loadNodes(Bytes, {floats("x", 2)}, "n.x.npy"), Message));
}

std::string loadMatrix(const std::string &Text, int64_t Width) {
  return loadNodes("%%MatrixMarket matrix " + Text, {floats("x", Width)},
                   "n.x.mtx");
}

TEST(MatrixMarket, ReadsEachKind) {
  EXPECT_EQ(loadMatrix("array real general\n2 3\n1\n4\n2\n5\n3\n6", 3),
            "n: id=0|1 x=1|2|3|4|5|6");
  EXPECT_EQ(loadMatrix("array real symmetric\n2 2\n1\n2\n3\n", 2),
            "n: id=0|1 x=1|2|2|3");
  EXPECT_EQ(loadMatrix("array real skew-symmetric\n2 2\n7\n", 2),
            "n: id=0|1 x=0|-7|7|0");
  EXPECT_EQ(
      loadMatrix("coordinate pattern symmetric\r\n%\r\n2 2 2\r\n2 1\r\n2 2\r\n",
                 2),
      "n: id=0|1 x=0|1|1|1");
  EXPECT_EQ(
      loadMatrix("coordinate real general\n3 1 3\n3  1 .5\n 1 1 -1\n3\t1 2\n",
                 1),
      "n: id=0|1|2 x=-1|0|2.5");
}

TEST(MatrixMarket, FaultsAreRefused) {
  for (const auto &[Text, Message] : Folder::Files{
           {"coordinate real general\n2 2 2\n1 1 1\n",
            "ends after 1 of its 2 entries"},
           {"coordinate real general\n2 2 0\n1 1 1\n", "more entries"},
           {"coordinate real general\n2 2 1\n0 1 1\n",
            "mtx:3: '0' is not a row from 1 to 2"},
           {"coordinate real general\n2 2 1\n1 3 1\n", "'3' is not a column"},
           {"coordinate pattern symmetric\n2 2 2\n1 2\n2 1\n",
            "entries on both"},
           {"coordinate complex general\n2 2 0\n",
            "'complex' matrices cannot be read"},
           {"coordinate real general\n4294967298 2 0\n",
            "not a size up to the limit"}})
    EXPECT_TRUE(has(loadMatrix(Text, 2), Message));
}

TEST(Writers, TextAndNumbersReadBackUnchanged) {
  const Folder Data;
  const auto Writer = data::createCsv(
      Data.path() / "n.csv",
      std::vector<data::OutputColumn>{{"id", data::ColumnType::Text},
                                      {"x", data::ColumnType::Float}});
  data::TableWriter &Table = *Writer;
  std::string Ids;
  for (const char *Id : {"007", "7", "NA", "9007199254740993",
                         "9007199254740992", " a ", "b,\"c\"\r\n", "\u00a0",
                         "=1+1", "'=1+1", "'a", "-5", "'-5", "d;e\tf"}) {
    Table.text(Id);
    Table.number(0.1F);
    Table.endRow();
    Ids += (Ids.empty() ? "" : "|") + std::string(Id);
  }
  EXPECT_FALSE(std::filesystem::exists(Data.path() / "n.csv"));
  Table.commit();
  EXPECT_TRUE(has(Data.load({nodes("n", {floats("x")})}),
                  "n: id=" + Ids + " x=0.1|0.1|"));

  data::writeNpy(Data.path() / "m.x.npy", std::vector<float>{1, 2, 3, 4},
                 std::vector<int64_t>{2, 2});
  EXPECT_EQ(Data.read("m.x.npy").size() % 64, 16U);
  EXPECT_EQ(Data.load({nodes("m", {floats("x", 2)})}), "m: id=0|1 x=1|2|3|4");
}

} // namespace
