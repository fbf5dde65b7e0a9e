#include "daemon/backends/cuda/cubin.h"

#include "daemon/backends/cuda/ptx.h"

#include <elf.h>
#include <string.h>

enum {
    IS_ENTRY = 0x10,            /* In a symbol's st_other. */
    SHIFTED_FLAGS_ABI = 8,      /* From this on, the capability is the second byte of e_flags. */
    SHARED_MEMORY = 0x7000000A, /* Types of section that, like SHT_NOBITS, */
    GLOBAL_MEMORY = 0x70000007, /* take no room in the file. */
    RESERVED_SHARED_MEMORY = 0x70000015,
};

bool akin_is_elf(const char *bytes, size_t size) {
    return size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0;
}

static bool lies_within(size_t size, uint64_t offset, uint64_t bytes) {
    return offset <= size && bytes <= size - offset;
}

static Elf64_Shdr section_of(const char *bytes, const Elf64_Ehdr *header, size_t index) {
    Elf64_Shdr section;
    memcpy(&section, bytes + header->e_shoff + index * sizeof section, sizeof section);
    return section;
}

static bool takes_room(uint32_t type) {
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
            (takes_room(section.sh_type) && !lies_within(size, section.sh_offset, section.sh_size)))
            return false;
    }
    return true;
}

static akin_status read_header(const char *bytes, size_t size, Elf64_Ehdr *out, akin_error *err) {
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

akin_status akin_cubin_read_capability(const char *bytes, size_t size, int *out, akin_error *err) {
    Elf64_Ehdr header;
    AKIN_TRY(read_header(bytes, size, &header, err));
    *out = (int)(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= SHIFTED_FLAGS_ABI ? 8 : 0) &
                 0xFF);
    return AKIN_OK;
}

akin_status akin_cubin_check(const char *bytes, size_t size, const char *entry, akin_error *err) {
    Elf64_Ehdr header;
    Elf64_Sym symbol;
    akin_entry_names names = {""};
    AKIN_TRY(read_header(bytes, size, &header, err));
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
