// Reading lines and records, writing text, and NumPy's files.
#include "pgas/folder.hpp"

#include <shmem/csv_files.hpp>
#include <shmem/npy.hpp>

namespace isoshmem::test {
namespace {

/// All members' lines, as "NAME:NUMBER:TEXT;".
std::string lines_of(const shmem::text_files& files) {
    std::string own;
    files.for_each_line([&](const shmem::text_line& line) {
        own.append(fs::path(files.where(line)).filename()).append(":").append(line.text).append(";");
    });
    const std::vector<char> all = shmem::collect(files.team(), own);
    return {all.begin(), all.end()};
}

TEST_CASE("each line is read once, wherever the shares are cut", "[files]") {
    const Folder folder;
    folder.write("in/.hidden/x", "no");
    folder.write("in/empty", "");
    folder.write("in/mark", "\xEF\xBB\xBF");
    folder.write("in/sub/c", "\n\rlast");
    Folder::on_first([&] { fs::create_directory_symlink(folder / "in", folder / "in/sub/cycle"); });
    for (std::size_t padding = 0; padding < 12; ++padding) {
        const std::string first(padding, 'p');
        const std::string a = folder.write("in/a", "\xEF\xBB\xBF" + first + "\r\n\r\nb\rc\n\r\nd\r");
        on_each_team([&](const shmem::team& team) {
            CHECK(lines_of(shmem::text_files(team, {folder / "in", a})) ==
                  "a:1:" + first + ";a:2:;a:3:b;a:4:c;a:5:;a:6:d;c:1:;c:2:;c:3:last;");
        });
    }
    CHECK(lines_of(shmem::text_files(std::vector<std::string>())).empty());
}

TEST_CASE("a line can be longer than a share and a buffer", "[files][long]") {
    const Folder folder;
    const std::string line((256U << 10) - 1, 'x'); // its CRLF lies across the end of the first read
    const shmem::text_files files(folder.write("long", line + "\r\n" + line + line + "\ny"));
    CHECK((lines_of(files) == "long:1:" + line + ";long:2:" + line + line + ";long:3:y;"));
    std::string rest;
    files.for_each_line_from(0, line.size() + 3, [&](std::string_view text) { rest += text; });
    CHECK(rest == "y");
}

TEST_CASE("what is not text is refused by name", "[files]") {
    const Folder folder;
    const std::string good = folder.write("good", "a\n");
    for (const auto& [content, phrase] : std::map<std::string, std::string>{
             {"\xFF\xFEx\0"s, "UTF-16"}, {"x\0y\0"s, "NUL"}, {"\x1F\x8B\x08", "compressed"}}) {
        const std::string bad = folder.write("bad", content);
        check_refusal([&] { const shmem::text_files files({good, bad}); }, bad, phrase);
    }
    check_refusal([&] { const shmem::text_files files(folder / "none"); }, folder / "none", "No such file");
}

void run_on_first(const Folder& folder, const std::string& script) {
    Folder::on_first([&] { REQUIRE(std::system(("cd '" + folder / "" + "' && " + script).c_str()) == 0); });
}

/// The first message of any member.
std::string failure_in(const std::function<void()>& read) {
    std::string said;
    try {
        read();
    } catch (const shmem::error& error) {
        said = error.what();
    }
    return shmem::first_error(shmem::team::world(), said);
}

std::string numbered_lines(int count) {
    std::string text;
    for (int line = 1; line <= count; ++line) {
        text += std::to_string(scramble(static_cast<std::uint64_t>(line))) + "\r\n";
    }
    return text;
}

TEST_CASE("a compressed file gives the lines of the plain one, and a damaged one an error", "[files][long]") {
    const Folder folder;
    const std::string expected = lines_of(shmem::text_files(folder.write("x", numbered_lines(60'000))));
    for (const std::string tool : {"gzip", "bzip2", "xz", "zstd"}) {
        CAPTURE(tool);
        // Two members, with a line across them.
        run_on_first(
            folder,
            ("T=" + tool)
                .append("; mkdir -p packed && (head -c 1001 x | $T -1; tail -c +1002 x | $T -1) >packed/x"));
        CHECK((lines_of(shmem::text_files(folder / "packed")) == expected));
        const std::string whole = content_of(folder / "packed/x");
        std::string damaged = whole;
        damaged[damaged.size() / 2] ^= 1;
        for (const std::string& bytes : {whole.substr(0, 20), whole.substr(0, whole.size() / 2),
                                         whole.substr(0, whole.size() - 1), damaged}) {
            const std::string path = folder.write("bad", bytes);
            CAPTURE(bytes.size());
            CHECK(failure_in([&] {
                      shmem::text_files(path).for_each_line([](std::string_view) {});
                  }).starts_with(path + ": this compressed file is truncated or damaged"));
        }
    }
    run_on_first(folder, R"(printf '\377\376x\0' | gzip >wide; gzip </dev/null >empty)");
    check_refusal([&] { const shmem::text_files files(folder / "wide"); }, folder / "wide", "UTF-16");
    CHECK(lines_of(shmem::text_files(folder / "empty")).empty());
}

TEST_CASE("a folder of compressed files is shared out", "[files]") {
    const Folder folder;
    run_on_first(folder, "mkdir in && for i in $(seq 100 " + std::to_string(99 + 2 * shmem::n_pes()) +
                             "); do echo $i | gzip >in/$i; done");
    int count = 0;
    shmem::text_files(folder / "in").for_each_line([&](std::string_view) { ++count; });
    CHECK(count == 2);
}

TEST_CASE("the first member reads a pipe, once", "[files][long]") {
    const Folder folder;
    const std::string expected = lines_of(shmem::text_files(folder.write("plain/x", numbered_lines(70'000))));
    for (const std::string tool : {"cat", "gzip -1"}) {
        run_on_first(folder, "rm -f x && mkfifo x && { " + tool + " <plain/x >x & }");
        const shmem::text_files files(folder / "x");
        CHECK((lines_of(files) == expected));
        CHECK(failure_in([&] { files.for_each_line([](std::string_view) {}); }).find("only once") !=
              std::string::npos);
    }
}

std::string records_of(const shmem::csv_files& files) {
    std::string own;
    const std::string failure = failure_in([&] {
        files.for_each_record([&](const shmem::csv_record& record) {
            for (const std::string_view field : record.fields) {
                own.append("[").append(field).append("]");
            }
        });
    });
    const std::vector<char> all = shmem::collect(files.team(), own);
    return failure.empty() ? std::string(all.begin(), all.end()) : failure.substr(failure.rfind('/') + 1);
}

TEST_CASE("CSV has quotes and a heading, and what is not clear is refused with its place", "[files]") {
    const Folder folder;
    const auto read = [&](const std::string& text, shmem::csv_format format = {}) {
        return records_of(shmem::csv_files(shmem::text_files(folder.write("t", text)), format));
    };
    CHECK(read("\xEF\xBB\xBF\r\nid,name\r\n1,\"a, \"\"b\"\"\"\r\n\r\n,\r\n 3 ,c") ==
          "[1][a, \"b\"][][][3][c]");
    CHECK(read("id;\"x,y\"\n1;2,5\n") == "[1][2,5]");
    CHECK(read("1\t\n\t4\n", {.has_heading = false}) == "[1][][][4]");
    CHECK(read("").empty());
    CHECK(read("a,b\n1,2\n3,\"x\ny,z\nw\"\n5,6\n")
              .starts_with("t:3: a quote is misplaced, or a field has a line break"));
    CHECK(read("a,b\n1,2\n3\n").starts_with("t:3: this record has 1 fields"));
    check_refusal([&] { read("a,b;c\n"); }, folder / "t:1", "more than one");

    const std::string one = folder.write("one", "a,b\n1,2\n");
    const shmem::csv_files both(shmem::text_files({one, folder.write("two", "a,b\n3,4\n")}));
    CHECK(records_of(both) == "[1][2][3][4]");
    CHECK(both.column("b") == 1);
    check_refusal([&] { both.column("c"); }, one, "a, b");
    CHECK(records_of(shmem::csv_files(shmem::text_files({one, folder.write("two", "b,a\n3,4\n")})))
              .starts_with("two:1: this heading differs"));
}

TEST_CASE("text is written in order, and replaces its file or leaves it", "[files]") {
    const Folder folder;
    const std::string path = folder.write("out", std::string(100'000, 'o'));
    const auto lines_for = [](int pe) { return std::vector<int>(pe == 1 ? 0 : 1000, pe); };
    shmem::write_lines(shmem::sequence(lines_for(shmem::my_pe())), path,
                       [](int pe) { return std::to_string(pe); });
    std::string expected;
    for (int pe = 0; pe < shmem::n_pes(); ++pe) {
        for (const int line : lines_for(pe)) {
            expected += std::to_string(line) + '\n';
        }
    }
    CHECK((content_of(path) == expected));
    CHECK(std::distance(fs::directory_iterator(folder / ""), {}) == 1);
    const shmem::team world = shmem::team::world();
    check_refusal([&] { shmem::write_text(world, folder / "none/x", "x"); }, folder / "none/x",
                  "No such file");
    check_refusal([&] { shmem::write_text(world, "/dev/full", "x"); }, "/dev/full", "No space");
}

TEST_CASE("NumPy reads what is saved, and what it writes is loaded", "[.numpy]") {
    const Folder folder;
    shmem::array<std::int16_t> shorts(1001, shmem::distribution::block_cyclic(3));
    shmem::for_each(shorts,
                    [](std::size_t i, std::int16_t& value) { value = static_cast<std::int16_t>(i - 500); });
    shmem::array2d<std::complex<double>> grid(700, 501, {.tile_rows = 64, .tile_columns = 100, .halo = 1},
                                              {1, 2});
    shmem::barrier();
    grid(699, 3) = std::complex<double>(5, 6);
    shmem::save_npy(shorts, folder / "shorts.npy");
    shmem::save_npy(grid, folder / "grid.npy");
    shmem::save_npy(shmem::array<bool>(0), folder / "none.npy");
    folder.write("check.py", R"(import numpy as np
assert np.load("shorts.npy").dtype == np.int16 and (np.load("shorts.npy") == np.arange(-500, 501)).all()
grid = np.full((700, 501), 1 + 2j)
grid[699, 3] = 5 + 6j
assert np.array_equal(np.load("grid.npy"), grid)
assert np.load("none.npy").shape == (0,) and np.load("none.npy").dtype == bool
values = np.arange(35 * 11).reshape(35, 11) * (1 - 2j)
np.save("c.npy", values)
np.save("fortran.npy", np.asfortranarray(values).astype(">c16"))
with open("version2.npy", "wb") as file:
    np.lib.format.write_array(file, values, version=(2, 0))
np.save("fields.npy", np.zeros(3, dtype=[("a", "i2")]))
np.savez("both.npz", values)
)");
    run_on_first(folder, NUMPY_PYTHON " check.py && head -c 200 c.npy >short.npy");
    for (const char* const name : {"c.npy", "fortran.npy", "version2.npy"}) {
        shmem::load_npy(grid, folder / name);
        REQUIRE(std::pair(grid.rows(), grid.columns()) == std::pair(35UL, 11UL));
        for (double count = 0; const std::complex<double> value : grid.get({0, 0, 35, 11})) {
            REQUIRE(value == std::complex(count, -2 * count));
            ++count;
        }
    }
    shmem::array<std::int16_t> loaded(1);
    shmem::load_npy(loaded, folder / "shorts.npy");
    CHECK(loaded[1000].load() == 500);
    shmem::array<std::complex<double>> line(1);
    check_refusal([&] { shmem::load_npy(line, folder / "c.npy"); }, folder / "c.npy", "2 dimensions");
    check_refusal([&] { shmem::load_npy(loaded, folder / "c.npy"); }, folder / "c.npy",
                  "dtype is <c16, and this program has i2");
    check_refusal([&] { shmem::load_npy(loaded, folder / "fields.npy"); }, folder / "fields.npy",
                  "a structure");
    check_refusal([&] { shmem::load_npy(grid, folder / "short.npy"); }, folder / "short.npy", "truncated");
    check_refusal([&] { shmem::load_npy(grid, folder / "both.npz"); }, folder / "both.npz", "no .npy file");
    CHECK(grid.rows() == 35);
}

} // namespace
} // namespace isoshmem::test
