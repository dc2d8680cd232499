//! Templates from a grammar. In a form, `@` and a letter stand for an expression of that type.

use fastrand::Rng;

/// The forms of one type, separated by ` ; `. Chance, the clock and the order of a map's keys appear in none.
struct Type {
    letter: char,
    leaves: &'static str,
    calls: &'static str,
}

const TEXT: Type = Type {
    letter: 's',
    leaves: r#""" ; "a" ; "b" ; "web app" ; " Ab_cD-e.f " ; "a,b,,c" ; "1" ; "007" ; "-1.50" ; "0x1F" ; "1e3" ; "true" ; "é日本" ;
        "a\nb\n" ; "\ta: b" ; "k: [1, y, {a: ~}]" ; "- 1\n- b" ; `{"a":[1,2.5,null]}` ; "[1,\"x\"]" ; "aGk=" ; "/a/../b.tar.gz" ;
        "HTTPServer2go" ; "<a href='x'>&" ; "{{ .Release.Name }}" ; "1.2.3-rc.1+b" ; $.Release.Name ; $.Chart.Name ;
        $.Values.text ; $.Template.BasePath ; $.Capabilities.KubeVersion.Minor ; ($.Files.Get "note.txt")"#,
    calls: r#"upper @s ; lower @s ; title @s ; untitle @s ; trim @s ; trimAll @s @s ; trimPrefix @s @s ; trimSuffix @s @s ;
        trunc @i @s ; substr @i @i @s ; abbrev @i @s ; abbrevboth @i @i @s ; repeat 2 @s ; nospace @s ; initials @s ;
        swapcase @s ; snakecase @s ; camelcase @s ; kebabcase @s ; wrap @i @s ; wrapWith @i @s @s ; quote @a ; quote @a @a ;
        squote @a ; cat @a @a ; indent @i @s ; nindent 2 @s ; replace @s @s @s ; plural @s @s @i ; toString @a ; join @s @a ;
        print @a @a ; println @a @a ; printf "%s-%v" @a @a ; printf "%d|%5.1f|%q" @n @n @a ; printf "%-4s|%03d|%x" @s @i @s ;
        printf "%t %T" @b @a ; printf "%s" @a @a ; html @a ; js @a ; urlquery @a ; b64enc @s ; b64dec @s ; b32enc @s ;
        sha1sum @s ; sha256sum @s ; adler32sum @s ; toYaml @a ; toYaml @d ; toYamlPretty @a ; toJson @a ; toPrettyJson @a ;
        toRawJson @a ; toToml @d ; kindOf @a ; typeOf @a ; base @s ; dir @s ; clean @s ; ext @s ; regexFind @r @s ;
        regexReplaceAll @r @s "<$1>" ; regexReplaceAllLiteral @r @s @s ; regexQuoteMeta @s ; tpl @s $ ; seq @i @i ;
        include "echo" @a ; default @s @s ; ternary @s @s @b ; duration @a ; dateInZone "Jan 2 2006 15:04" @i "UTC""#,
};

const INTEGER: Type = Type {
    letter: 'i',
    leaves: "0 ; 1 ; 2 ; 3 ; 5 ; 8 ; -1 ; -3 ; 0x10 ; $.Release.Revision",
    calls: "len @s ; len @l ; len @d ; int (mod @n 20) ; len (values @d)",
};

const NUMBER: Type = Type {
    letter: 'n',
    leaves: "0 ; 7 ; -2 ; 1.5 ; 0.1 ; 2.0 ; 1e6 ; -2.5 ; 'a' ; $.Values.number",
    calls: "add @a @n ; add1 @a ; sub @n @a ; mul @n @n ; div @n @n ; mod @n @n ; max @n @a ; min @n @a ; addf @n @a ;
        subf @n @n ; mulf @n @n ; divf @n @n ; maxf @n @a ; minf @n @a ; floor @a ; ceil @a ; round @a 1 ; int @a ; int64 @a ;
        float64 @a ; atoi @s ; toDecimal @a",
};

const BOOLEAN: Type = Type {
    letter: 'b',
    leaves: r#"true ; false ; $.Release.IsInstall ; ($.Capabilities.APIVersions.Has "apps/v1")"#,
    calls: r#"not @a ; empty @a ; eq @s @s ; eq @i @i @i ; eq @a @a ; ne @s @s ; lt @i @i ; le @s @s ; gt @n @n ; ge @i @i ;
        contains @s @s ; hasPrefix @s @s ; hasSuffix @s @s ; has @a @l ; hasKey @d @k ; deepEqual @a @a ; all @a @a ; any @a @a ;
        kindIs "map" @a ; typeIs "string" @a ; regexMatch @r @s ; isAbs @s ; semverCompare @c @v"#,
};

const LIST: Type = Type {
    letter: 'l',
    leaves: r#"list ; (list 1 "a" nil) ; (list "b" "a" "b") ; $.Values.list ; ($.Files.Lines "note.txt")"#,
    calls: r#"list @a @a ; append @l @a ; prepend @l @a ; concat @l @l ; rest @l ; initial @l ; reverse @l ; uniq @l ;
        without @l @a ; compact @l ; slice @l 0 1 ; slice @l 1 ; chunk 2 @l ; sortAlpha @a ; toStrings @a ; until @i ;
        untilStep @i @i @i ; splitList @s @s ; regexSplit @r @s @i ; regexFindAll @r @s @i ; sortAlpha (keys @d @d) ;
        pluck @k @d @d ; fromYamlArray (toYaml @l) ; fromJsonArray (toJson @l) ; deepCopy @l"#,
};

/// What goes into a dict is copied, since helm crashes on one that holds itself.
const DICT: Type = Type {
    letter: 'd',
    leaves: r#"dict ; (dict "a" 1 "b" (dict "c" false)) ; (dict "a" nil "b" "") ; $.Values.map ; $.Values.AsMap"#,
    calls: r#"dict @k @a @k @a ; set @d @k (first (deepCopy (list @a))) ; unset @d @k ; pick @d @k @k ; omit @d @k ;
        merge @d (deepCopy @d) ; mergeOverwrite @d (deepCopy @d) ; deepCopy @d ; fromYaml (toYaml @d) ; fromJson (toJson @d) ;
        fromYaml @s ; fromJson @s ; default dict @d"#,
};

const ANY: Type = Type {
    letter: 'a',
    leaves: "@s ; @s ; @i ; @n ; @b ; @l ; @d ; $.Values.a ; $.Values.b ; $.Values.map.c ; ($.Values.a).b ; $.Values.none ; $x",
    calls: r#"or @s ; or @n ; or @b ; or @l ; or @d ; default @a @a ; coalesce @a @a ; and @a @a ; or @a @a ; first @l ; last @l ;
        index @l 0 ; index @d @k ; get @d @k ; dig @k @k @a @d ; required "needed" @a ; split @s @s ; splitn @s @i @s ;
        @a | default @a ; @a | toString | quote"#,
};

const KEY: Type = Type { letter: 'k', leaves: r#""a" ; "b" ; "c" ; "n" ; "10" ; "A b""#, calls: "" };
const PATTERN: Type = Type {
    letter: 'r',
    leaves: r#""a" ; "" ; "^.*$" ; `\d+` ; `(\w)\b` ; "[^a-z]+" ; "(?i)(A|b)*" ; "(?m)^" ; `\s*,\s*` ; "(.|\n)*{{" ; "^( |\n)*a""#,
    calls: "",
};
const VERSION: Type = Type {
    letter: 'v',
    leaves: r#""1.2.3" ; "v1.30" ; "0.2.0" ; "2.0.0-rc.1" ; "1.2.3+b" ; "1" ; "v1.30.2-gke.1""#,
    calls: "",
};
const CONSTRAINT: Type = Type {
    letter: 'c',
    leaves: r#"">=1.2" ; ">=1.20-0" ; "<2" ; "^0.2" ; "~1.2.0" ; "1.x" ; "*" ; "!=1.2.3" ; "1.2 - 2" ; ">1, <=1.30 || 0.2""#,
    calls: "",
};

/// Here `@t` is more of a template.
const BLOCK: Type = Type {
    letter: 't',
    leaves: "{{ @a }} ; {{ @s }} ; {{ @s }} ; <{{ @n }}> ; a {{- @b -}} b ; {{ toJson @l }} ; {{ toYaml @d }} ; {{ . | kindOf }}",
    calls: r#"{{ if @a }}@t{{ else if @b }}@t{{ else }}-{{ end }} ; {{ with @a }}{{ toJson . }}{{ else }}@t{{ end }} ;
        {{ range @l }}{{ . }},{{ else }}@t{{ end }} ; {{ range $k, $x := @d }}{{ $k }}=@t{{ end }} ;
        {{ range $i, $x := @l }}{{ if @b }}{{ continue }}{{ end }}{{ $i }}{{ $x }}{{ if @b }}{{ break }}{{ end }}{{ end }} ;
        {{ $x = @a }}@t{{ $x }} ; {{ if $x := @a }}{{ $x }}{{ end }}{{ $x }} ; {{ template "echo" @a }} ; @t {{/* c */ -}} @t"#,
};

const TYPES: [Type; 12] = [TEXT, INTEGER, NUMBER, BOOLEAN, LIST, DICT, ANY, KEY, PATTERN, VERSION, CONSTRAINT, BLOCK];

pub fn any(random: &mut Rng) -> String {
    let form = if random.bool() { "@t" } else { "{{ @a }}" };
    format!("{{{{ $x := 1 }}}}{}", fill(form, 3, random))
}

fn fill(form: &str, depth: usize, random: &mut Rng) -> String {
    let mut parts = form.split('@');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let wanted = TYPES.iter().find(|own| part.starts_with(own.letter)).unwrap();
        let is_mistake = wanted.letter != BLOCK.letter && random.u8(..60) == 0;
        text += &expand(if is_mistake { &ANY } else { wanted }, depth, random);
        text += &part[1..];
    }
    text
}

fn expand(wanted: &Type, depth: usize, random: &mut Rng) -> String {
    let is_leaf = depth == 0 || wanted.calls.is_empty() || random.u8(..3) == 0;
    let forms: Vec<_> = if is_leaf { wanted.leaves } else { wanted.calls }.split(" ;").map(str::trim).collect();
    let form = random.choice(forms).unwrap();
    match is_leaf {
        true => fill(form, depth, random),
        false if wanted.letter == BLOCK.letter => fill(form, depth - 1, random),
        false => format!("({})", fill(form, depth - 1, random)),
    }
}
