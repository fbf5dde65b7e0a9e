#include "daemon/backends/cuda/image.h"

#include "daemon/backends/cuda/ptx.h"

#include <elf.h>
#include <stdio.h>

/* NVIDIA does not document the fatbin container. These layouts are those that nvcc writes. */
#define FATBIN_MAGIC 0xBA55ED50u
#define ONLY_THIS_CAPABILITY 0x100000u /* The "a" of sm_90a. */
enum { KIND_PTX = 1, KIND_ELF = 2 };

typedef struct {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t entries_bytes;
} fatbin_header;

typedef struct {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t code_bytes;
    uint32_t compressed_bytes, unused, code_version, capability;
    uint64_t name, flags;
} entry_header;

typedef struct {
    int capability;
    bool only_ptx;
    akin_code best;
    char offered[200];
} choice;

/* Machine code runs on later cards of its own major version, and PTX on any later card. */
static void consider(choice *c, akin_code code, bool exact) {
    snprintf(code.target, sizeof code.target, "%s_%u%s%s", code.ptx ? "compute" : "sm",
             code.capability % 1000u, exact ? "a" : "", code.ptx ? " PTX" : "");
    size_t at = strlen(c->offered);
    snprintf(c->offered + at, sizeof c->offered - at, "%s%s", at ? ", " : "", code.target);

    bool runs = exact ? code.capability == c->capability
                      : code.capability <= c->capability &&
                            (code.ptx || code.capability / 10 == c->capability / 10);
    bool better = !c->best.bytes ||
                  (c->best.ptx != code.ptx ? c->best.ptx : code.capability > c->best.capability);
    if ((runs || !c->capability) && better && (code.ptx || !c->only_ptx))
        c->best = code;
}

static akin_status read_fatbin(choice *c, const char *image, size_t size, akin_error *err) {
    fatbin_header fatbin;
    memcpy(&fatbin, image, sizeof fatbin);
    bool sound = fatbin.header_bytes <= size && fatbin.entries_bytes <= size - fatbin.header_bytes;
    const char *at = image + (sound ? fatbin.header_bytes : 0);
    for (size_t left = fatbin.entries_bytes; sound && left;) {
        entry_header entry = {0};
        if (left >= sizeof entry)
            memcpy(&entry, at, sizeof entry);
        sound = entry.header_bytes >= sizeof entry && entry.header_bytes <= left &&
                entry.code_bytes <= left - entry.header_bytes;
        if (!sound)
            break;
        akin_code code = {at + entry.header_bytes, entry.code_bytes, entry.kind == KIND_PTX,
                          (int)(entry.capability % 1000), .is_packed = entry.compressed_bytes != 0};
        if (code.is_packed) {
            code.bytes = image;
            code.size = size;
        }
        sound = entry.compressed_bytes <= entry.code_bytes;
        if (entry.kind == KIND_PTX || entry.kind == KIND_ELF)
            consider(c, code, entry.flags & ONLY_THIS_CAPABILITY);
        at += entry.header_bytes + entry.code_bytes;
        left -= entry.header_bytes + entry.code_bytes;
    }
    return sound ? AKIN_OK : akin_fail(err, AKIN_INVALID, "the fatbin is cut short or damaged");
}

static akin_status read_ptx(choice *c, const char *text, size_t size, akin_error *err) {
    akin_ptx_header header;
    AKIN_TRY(akin_ptx_read_header(text, size, &header, err));
    consider(c, (akin_code){text, size, true, .capability = header.capability}, header.is_exact);
    return AKIN_OK;
}

/* A cubin is an ELF file. */
enum {
    IS_ENTRY = 0x10,            /* In a symbol's st_other. */
    SHIFTED_FLAGS_ABI = 8,      /* From this on, the capability is the second byte of e_flags. */
    SHARED_MEMORY = 0x7000000A, /* This and the next two are types of section. */
    GLOBAL_MEMORY = 0x70000007,
    RESERVED_SHARED_MEMORY = 0x70000015,
};

static bool lies_within(size_t size, uint64_t offset, uint64_t bytes) {
    return offset <= size && bytes <= size - offset;
}

static Elf64_Shdr section_of(const char *bytes, const Elf64_Ehdr *header, size_t index) {
    Elf64_Shdr section;
    memcpy(&section, bytes + header->e_shoff + index * sizeof section, sizeof section);
    return section;
}

static bool takes_room_in_file(uint32_t type) {
    return type != SHT_NOBITS && type != SHARED_MEMORY && type != GLOBAL_MEMORY &&
           type != RESERVED_SHARED_MEMORY;
}

static bool is_whole(const char *bytes, size_t size, const Elf64_Ehdr *header) {
    if (header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shstrndx >= header->e_shnum ||
        !lies_within(size, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)) ||
        (header->e_phnum && header->e_phentsize != sizeof(Elf64_Phdr)) ||
        !lies_within(size, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)))
        return false;
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        memcpy(&segment, bytes + header->e_phoff + i * sizeof segment, sizeof segment);
        if (!lies_within(size, segment.p_offset, segment.p_filesz))
            return false;
    }
    for (size_t i = 0; i < header->e_shnum; i++) {
        Elf64_Shdr section = section_of(bytes, header, i);
        if (section.sh_link >= header->e_shnum ||
            (takes_room_in_file(section.sh_type) &&
             !lies_within(size, section.sh_offset, section.sh_size)))
            return false;
    }
    return true;
}

static akin_status read_elf_header(const char *bytes, size_t size, Elf64_Ehdr *out,
                                   akin_error *err) {
    if (size >= sizeof *out) {
        memcpy(out, bytes, sizeof *out);
        if (out->e_machine != EM_CUDA || out->e_ident[EI_CLASS] != ELFCLASS64)
            return akin_fail(err, AKIN_INVALID,
                             "it is an ELF file, but not for a GPU; build it with nvcc --cubin");
        if (is_whole(bytes, size, out))
            return AKIN_OK;
    }
    return akin_fail(err, AKIN_INVALID, "the cubin is cut short or damaged");
}

static akin_status check_cubin(const char *bytes, size_t size, const char *entry, akin_error *err) {
    Elf64_Ehdr header;
    Elf64_Sym symbol;
    akin_entry_names names = {""};
    AKIN_TRY(read_elf_header(bytes, size, &header, err));
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr table = section_of(bytes, &header, i);
        Elf64_Shdr strings = section_of(bytes, &header, table.sh_link);
        if (table.sh_type != SHT_SYMTAB || strings.sh_type != SHT_STRTAB)
            continue;
        for (size_t at = 0; at + sizeof symbol <= table.sh_size; at += sizeof symbol) {
            memcpy(&symbol, bytes + table.sh_offset + at, sizeof symbol);
            if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !(symbol.st_other & IS_ENTRY) ||
                symbol.st_name >= strings.sh_size)
                continue;
            const char *name = bytes + strings.sh_offset + symbol.st_name;
            size_t length = strnlen(name, strings.sh_size - symbol.st_name);
            if (length == strlen(entry) && memcmp(name, entry, length) == 0)
                return AKIN_OK;
            akin_entry_names_add(&names, name, length);
        }
    }
    return akin_entry_names_fail(&names, entry, err);
}

static akin_status read_cubin(choice *c, const char *bytes, size_t size, akin_error *err) {
    Elf64_Ehdr header;
    AKIN_TRY(read_elf_header(bytes, size, &header, err));
    unsigned shift = header.e_ident[EI_ABIVERSION] >= SHIFTED_FLAGS_ABI ? 8 : 0;
    consider(c, (akin_code){bytes, size, .capability = (int)(header.e_flags >> shift & 0xFF)},
             false);
    return AKIN_OK;
}

akin_status akin_image_choose(const void *image, size_t size, int capability, bool only_ptx,
                              akin_code *out, akin_error *err) {
    if (capability && capability < AKIN_LEAST_CAPABILITY)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "the card has compute capability %d.%d, but akin needs 7.5 or newer",
                         capability / 10, capability % 10);
    choice c = {.capability = capability, .only_ptx = only_ptx};
    uint32_t magic = 0;
    if (size >= sizeof(fatbin_header))
        memcpy(&magic, image, sizeof magic);
    bool is_elf = size >= SELFMAG && memcmp(image, ELFMAG, SELFMAG) == 0;
    AKIN_TRY((magic == FATBIN_MAGIC ? read_fatbin
              : is_elf              ? read_cubin
                                    : read_ptx)(&c, image, size, err));
    if (!c.best.bytes)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "it has no %s that runs on compute capability %d.%d; it has %s",
                         only_ptx ? "PTX" : "code", capability / 10, capability % 10,
                         c.offered[0] ? c.offered : "nothing");
    *out = c.best;
    return AKIN_OK;
}

akin_status akin_image_check(akin_blob image, int capability, int driver_version,
                             const akin_signature *wanted, akin_code *out, akin_error *err) {
    AKIN_TRY(akin_image_choose(image.bytes, image.size, capability, false, out, err));
    if (out->is_packed)
        return AKIN_OK;
    /* The driver stops at a NUL. */
    return out->ptx ? akin_ptx_check(out->bytes, strnlen(out->bytes, out->size), driver_version,
                                     wanted, err)
                    : check_cubin(out->bytes, out->size, wanted->entry, err);
}
